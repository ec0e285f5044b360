//! Editing JSON and TOML by splicing text, so every byte that an edit does not concern stays as it was.

mod brackets;
mod style;
mod tables;
#[cfg(test)]
mod tests;
mod tree;

use serde_json::{Value, json};
use style::{Style, without_line_ending};
use tree::{Node, Shape};

const BOM: &str = "\u{feff}";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// Comments and trailing commas are allowed.
    Json,
    Toml,
}

/// Why a text cannot be edited. It never quotes the text, which may hold secrets.
#[derive(Debug, PartialEq)]
pub(super) struct Unfit(pub String);

pub(super) struct Document {
    style: Style,
    bom: &'static str,
    /// `None` stands for no file.
    text: Option<String>,
    root: Option<Node>,
}

impl Document {
    pub fn parse(format: Format, text: Option<&str>) -> Result<Self, Unfit> {
        let bom = if text.is_some_and(|text| text.starts_with(BOM)) { BOM } else { "" };
        let text = text.map(|text| text[bom.len()..].to_owned());
        let style = Style::of(format, text.as_deref().unwrap_or_default());
        let mut document = Self { style, bom, text: None, root: None };
        document.load(text)?;
        Ok(document)
    }

    fn load(&mut self, text: Option<String>) -> Result<(), Unfit> {
        let source = text.as_deref().unwrap_or_default();
        if matches!(self.style.format, Format::Toml) {
            crate::document::check_tables("it", source)
                .map_err(|error| Unfit(error.message.clone()))?;
        }
        let parsed = match self.style.format {
            Format::Json => tree::parse_json(source),
            Format::Toml => tree::parse_toml(source).map(Some),
        };
        self.root = parsed.map_err(|(offset, why)| {
            let line = source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            Unfit(format!("line {line}: {why}"))
        })?;
        self.text = text;
        match &self.root {
            Some(root) if !root.is_table() => Err(Unfit("it does not hold an object".into())),
            _ => Ok(()),
        }
    }

    pub fn text(&self) -> Option<String> {
        self.text.as_ref().map(|text| format!("{}{text}", self.bom))
    }

    fn source(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    fn node(&self, path: &[&str]) -> Option<&Node> {
        self.root.as_ref()?.find(path)
    }

    /// A path names keys, and the items of lists by their index.
    pub fn get(&self, path: &[&str]) -> Option<Value> {
        self.node(path).map(Node::value)
    }

    /// The keys of a table, in the order in which they are written.
    pub fn keys(&self, path: &[&str]) -> Vec<String> {
        let members = self.node(path).into_iter().flat_map(|node| &node.children);
        members.map(|member| member.name.clone()).collect()
    }

    /// Sets a value, and makes any tables that lead to it.
    pub fn set(&mut self, path: &[&str], value: &Value) -> Result<(), Unfit> {
        let edited = match self.node(path) {
            Some(node) if node.value() == *value => return Ok(()),
            Some(node) if node.is_inline() => {
                let mut text = self.source().to_owned();
                text.replace_range(node.span.clone(), &self.style.value(value, None));
                text
            }
            Some(_) => return Err(unusual(path)),
            None => self.with_added(path, value)?,
        };
        self.load(Some(edited)).map_err(|_| unusual(path))?;
        self.node(path).map(drop).ok_or_else(|| unusual(path))
    }

    fn with_added(&self, path: &[&str], value: &Value) -> Result<String, Unfit> {
        let (text, style) = (self.source(), &self.style);
        let nested = |path: &[&str]| {
            path.iter().rev().fold(value.clone(), |inner, key| json!({ *key: inner }))
        };
        let nearest = (0..path.len()).rev().find_map(|at| Some((at, self.node(&path[..at])?)));
        let Some((depth, parent)) = nearest else {
            return Ok(self.with_root(&style.value(&nested(path), Some(""))));
        };
        let (key, inner) = (path[depth], nested(&path[depth + 1..]));
        match (&parent.shape, value) {
            (Shape::Braces, _) => Ok(brackets::append(text, style, parent, Some(key), &inner)),
            _ if !parent.is_table() => {
                Err(Unfit(format!("`{}` is not a table of settings", path[..depth].join("."))))
            }
            (_, Value::Object(fields)) => {
                let table = tables::table(style, path, fields);
                Ok(match self.text {
                    None => self.with_root(&table),
                    Some(_) => tables::append(text, style, &table),
                })
            }
            _ => tables::add_key(text, style, parent, key, &inner).ok_or_else(|| unusual(path)),
        }
    }

    /// Only a file that we made begins with our text, which is how [`Self::remove`] knows to delete it.
    fn with_root(&self, root: &str) -> String {
        match &self.text {
            None => format!("{root}{}", self.style.newline),
            Some(blank) => format!("{blank}{}{root}", self.style.newline),
        }
    }

    /// Adds an item at the end of a list, and makes the list if there is none.
    pub fn push(&mut self, path: &[&str], item: &Value) -> Result<(), Unfit> {
        let edited = match self.node(path) {
            None => return self.set(path, &json!([item])),
            Some(list) if list.shape == Shape::List && list.is_inline() => {
                brackets::append(self.source(), &self.style, list, None, item)
            }
            Some(_) => return Err(Unfit(format!("`{}` is not a list", path.join(".")))),
        };
        self.load(Some(edited)).map_err(|_| unusual(path))
    }

    /// Removes a value, along with the tables, lists or file that were made only to hold it.
    pub fn remove(&mut self, path: &[&str]) -> Result<(), Unfit> {
        let (text, Some(node)) = (self.source(), self.node(path)) else { return Ok(()) };
        let above = path.split_last().map(|(_, above)| above);
        let Some((above, parent)) = above.and_then(|above| Some((above, self.node(above)?))) else {
            let left = without_root(text, node, self.bom);
            return self.load(left);
        };
        let within_brackets =
            (0..path.len()).any(|at| self.node(&path[..at]).is_some_and(Node::is_inline));
        let repeated = parent.children.iter().filter(|other| other.name == node.name).count() > 1;
        let edited = if repeated || (within_brackets && !(parent.is_inline() && node.is_inline())) {
            return Err(unusual(path));
        } else if !within_brackets {
            let left = tables::remove(text, node);
            (!left.is_empty() || text.starts_with(['\r', '\n'])).then_some(left)
        } else if self.style.format == Format::Json && brackets::is_wrapper(text, parent) {
            return self.remove(above);
        } else {
            Some(brackets::remove(text, parent, node))
        };
        self.load(edited).map_err(|_| unusual(path))
    }
}

fn without_root(text: &str, root: &Node, bom: &str) -> Option<String> {
    let (before, after) = (&text[..root.span.start], &text[root.span.end..]);
    if before.is_empty() && bom.is_empty() && after.trim().is_empty() {
        None
    } else if before.ends_with('\n') && after.is_empty() {
        Some(without_line_ending(before).to_owned())
    } else {
        Some(format!("{before}{{}}{after}"))
    }
}

fn unusual(path: &[&str]) -> Unfit {
    Unfit(format!("`{}` is written in a form that cannot be edited safely", path.join(".")))
}
