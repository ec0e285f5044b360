//! Reading TOML.

use serde_json::{Map, Number, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Fault, Place};

pub(super) fn parse(text: &str) -> Result<(Value, Place), Fault> {
    let root = DeTable::parse(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        // The parser has a limit of its own, far above ours, and tells it apart only by its words.
        match error.message() {
            why if why.contains("recurs") => Fault::TooDeep(offset),
            why => Fault::Syntax(offset, why.to_owned()),
        }
    })?;
    let mut place = Place::at(0);
    Ok((table(root.get_ref(), &mut place, 0)?, place))
}

fn table(table: &DeTable, place: &mut Place, depth: usize) -> Result<Value, Fault> {
    let (depth, mut fields) =
        (Fault::deeper(depth, place.offset)?, Map::with_capacity(table.len()));
    place.make_room(table.len());
    for (name, item) in table {
        let mut inner = Place::at(name.span().start);
        fields.insert(name.get_ref().to_string(), value(item, &mut inner, depth)?);
        place.add_field(name.get_ref(), inner);
    }
    Ok(fields.into())
}

fn value(item: &Spanned<DeValue>, place: &mut Place, depth: usize) -> Result<Value, Fault> {
    let out_of_range = || Fault::out_of_range(item.span().start);
    Ok(match item.get_ref() {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).map_err(|_| out_of_range())?.into()
        }
        DeValue::Float(number) => {
            number.as_str().parse().ok().and_then(Number::from_f64).ok_or_else(out_of_range)?.into()
        }
        DeValue::Table(fields) => table(fields, place, depth)?,
        DeValue::Array(items) => {
            let (depth, mut list) =
                (Fault::deeper(depth, place.offset)?, Vec::with_capacity(items.len()));
            place.make_room(items.len());
            for item in items.iter() {
                let mut inner = Place::at(item.span().start);
                list.push(value(item, &mut inner, depth)?);
                place.add_item(inner);
            }
            list.into()
        }
    })
}
