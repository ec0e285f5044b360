//! One page of a list, with its filters and its links to other pages.

use checkrein_actors::api::{ListAccounts, ListAgents};
use checkrein_events::{Error, ErrorKind, Name, Result};
use checkrein_projections::Page;
use url::form_urlencoded;

use crate::console::json::{Listing, Lists, gather, list};
use crate::console::visit::Visit;

const ROWS: usize = 50;
/// With more names than this to choose from, a name is typed.
const CHOICES_MAX: usize = 200;
const TIMES: [(&str, &str); 4] = [
    ("1h", "the last hour"),
    ("24h", "the last 24 hours"),
    ("7d", "the last 7 days"),
    ("30d", "the last 30 days"),
];

/// The filters in a page's own address.
pub(super) struct Filters(Vec<(String, String)>);

impl Filters {
    fn of(visit: &Visit) -> Self {
        let pairs = form_urlencoded::parse(visit.request.query_string().as_bytes()).into_owned();
        Self(pairs.filter(|(name, value)| !value.is_empty() && name != "before").collect())
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(given, _)| given == name).map_or("", |(_, value)| value)
    }

    fn query(&self, without: &[&str], with: Option<(&str, &str)>) -> String {
        let kept = self.0.iter().map(|(name, value)| (&**name, &**value));
        let pairs = kept.filter(|(name, _)| !without.contains(name)).chain(with);
        form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    }

    /// The query of the first page that also has this filter.
    pub fn with(&self, name: &str, value: impl ToString) -> String {
        self.query(&[name], Some((name, &value.to_string())))
    }

    pub fn without(&self, name: &str) -> String {
        self.query(&[name], None)
    }
}

/// A link that sets one filter.
pub(super) struct Chip {
    pub label: String,
    pub query: String,
    pub current: bool,
}

/// A filter that is chosen from `choices`, each a value and its label, or is typed if there are none.
pub(super) struct Field {
    pub name: &'static str,
    pub label: &'static str,
    pub value: String,
    pub example: &'static str,
    pub choices: Vec<(String, String)>,
}

pub(super) struct Rows<T> {
    pub items: Vec<T>,
    pub filters: Filters,
    pub chips: Vec<Chip>,
    pub fields: Vec<Field>,
    /// The filters that the chips set.
    chip_names: Vec<&'static str>,
    pub is_first_page: bool,
    pub older: Option<String>,
    /// What is wrong with a filter. It is shown under the form, so that it can be corrected there.
    pub mistake: Option<Error>,
}

impl<T> Rows<T> {
    pub fn none(visit: &Visit) -> Self {
        let (items, chips, fields, chip_names) = Default::default();
        Self {
            items,
            filters: Filters::of(visit),
            chips,
            fields,
            chip_names,
            is_first_page: true,
            older: None,
            mistake: None,
        }
    }

    /// The API's pages may be short, so up to `reads` of them make up one of ours. `page` is given a cursor and a limit.
    pub async fn read_with(
        visit: &Visit,
        (mut before, reads): (Option<String>, usize),
        page: impl AsyncFn(Option<String>, usize) -> Result<Page<T>>,
    ) -> Result<Self> {
        let mut rows = Self { is_first_page: before.is_none(), ..Self::none(visit) };
        for _ in 0..reads {
            let read = match page(before, ROWS.saturating_sub(rows.items.len())).await {
                Err(error) if error.kind == ErrorKind::Input && rows.is_first_page => {
                    return Ok(Self { mistake: Some(error), ..rows });
                }
                read => read?,
            };
            rows.items.extend(read.items);
            before = read.next;
            if before.is_none() || rows.items.len() >= ROWS {
                break;
            }
        }
        rows.older = before.map(|before| rows.filters.with("before", before));
        Ok(rows)
    }

    pub async fn read<C: Lists<Reply = Page<T>>>(visit: &Visit, listing: Listing) -> Result<Self> {
        let page = async |before, limit| {
            list::<C>(visit.clone(), Listing { before, limit: Some(limit), ..listing.clone() })
                .await
        };
        Self::read_with(visit, (listing.before.clone(), 8), page).await
    }

    /// A row of links of which one holds at a time. Each has a label, a filter's name and its value.
    pub fn chips(
        mut self,
        chips: impl IntoIterator<Item = (String, &'static str, String)>,
    ) -> Self {
        let chips = Vec::from_iter(chips);
        self.chip_names = chips.iter().map(|(_, name, _)| *name).collect();
        let current = self.chip_names.iter().all(|name| self.filters.get(name).is_empty());
        self.chips.push(Chip {
            label: "all".into(),
            query: self.filters.query(&self.chip_names, None),
            current,
        });
        for (label, name, value) in chips {
            let query = self.filters.query(&self.chip_names, Some((name, &value)));
            self.chips.push(Chip {
                label: label.replace('-', " "),
                query,
                current: self.filters.get(name) == value,
            });
        }
        self
    }

    pub fn typed(mut self, name: &'static str, label: &'static str, example: &'static str) -> Self {
        let value = self.filters.get(name).into();
        self.fields.push(Field { name, label, value, example, choices: Vec::new() });
        self
    }

    pub fn chosen(
        mut self,
        name: &'static str,
        label: &'static str,
        mut choices: Vec<(String, String)>,
    ) -> Self {
        let value = self.filters.get(name).to_owned();
        if !value.is_empty() && choices.iter().all(|(choice, _)| *choice != value) {
            choices.push((value.clone(), value.clone()));
        }
        choices.insert(0, (String::new(), "any".into()));
        self.fields.push(Field { name, label, value, example: "", choices });
        self
    }

    /// A daemon that is too old to list the names still takes one that is typed.
    fn named(self, name: &'static str, label: &'static str, names: Result<Vec<Name>>) -> Self {
        match names.ok().filter(|names| names.len() <= CHOICES_MAX) {
            Some(names) => self.chosen(
                name,
                label,
                names.iter().map(|it| (it.to_string(), it.to_string())).collect(),
            ),
            None => self.typed(name, label, "any"),
        }
    }

    pub async fn by_agent(self, visit: &Visit) -> Self {
        self.named("agent", "Agent", visit.read(ListAgents::default()).await)
    }

    pub async fn by_account(self, visit: &Visit) -> Self {
        let accounts = gather::<ListAccounts, _>(visit, Listing::default(), CHOICES_MAX + 1).await;
        self.named(
            "account",
            "Account",
            accounts.map(|it| it.items.into_iter().rev().map(|it| it.account).collect()),
        )
    }

    pub fn by_time(self) -> Self {
        let times = TIMES.map(|(value, label)| (value.into(), label.into()));
        self.chosen("since", "Within", times.into()).typed("until", "Before", "2h, or a date")
    }

    pub fn by_people(self) -> Self {
        let own = vec![("true".into(), "its own proposer".into())];
        self.typed("approver", "Approver", "any").chosen("self_approved", "Signed by", own)
    }

    /// The filters that no field sets, which the form must pass on.
    pub fn unlisted(&self) -> Vec<&(String, String)> {
        self.filters
            .0
            .iter()
            .filter(|(name, _)| self.fields.iter().all(|it| it.name != name))
            .collect()
    }

    /// Those of them that no chip shows either.
    pub fn unshown(&self) -> Vec<&(String, String)> {
        self.unlisted()
            .into_iter()
            .filter(|(name, _)| !self.chip_names.contains(&&**name))
            .collect()
    }

    /// Whether an empty page may hide entries that exist.
    pub fn is_narrowed(&self) -> bool {
        !self.is_first_page || !self.filters.0.is_empty()
    }
}
