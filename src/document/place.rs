//! Where each part of a document begins.

/// One value's place, and those of the values inside it.
pub(super) struct Place {
    /// In bytes from the start of the text.
    pub offset: usize,
    /// Its name in the table that holds it. An item of a list has none.
    name: Option<Box<str>>,
    inner: Vec<Place>,
}

impl Place {
    pub fn at(offset: usize) -> Self {
        Self { offset, name: None, inner: Vec::new() }
    }

    pub fn make_room(&mut self, count: usize) {
        self.inner.reserve_exact(count);
    }

    pub fn add_field(&mut self, name: &str, place: Self) {
        self.inner.push(Self { name: Some(name.into()), ..place });
    }

    pub fn add_item(&mut self, place: Self) {
        self.inner.push(place);
    }

    /// The offset of a field such as `steps[0].argv`. One that is missing is placed at whatever should have held it.
    pub fn find(&self, field: &str) -> usize {
        self.descend(&format!(".{field}"))
    }

    fn descend(&self, path: &str) -> usize {
        let matches = self.inner.iter().enumerate().filter_map(|(index, place)| {
            let rest = match &place.name {
                Some(name) => path.strip_prefix('.')?.strip_prefix(&**name)?,
                None => path.strip_prefix('[')?.strip_prefix(&format!("{index}]"))?,
            };
            (rest.is_empty() || rest.starts_with(['.', '['])).then_some((rest, place))
        });
        // A name may hold dots itself, as a pinned file's does, so the longest match wins.
        let best = matches.min_by_key(|(rest, _)| rest.len());
        best.map_or(self.offset, |(rest, place)| place.descend(rest))
    }
}
