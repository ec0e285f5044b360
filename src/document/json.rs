//! Reading JSON.

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde_json::{Map, Number, Value};

use super::{Fault, Place};

/// JSON with comments and trailing commas, and nothing else of JSON5.
pub(crate) const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Comments and trailing commas are let through. Other liberties could change what a file means.
pub(super) fn parse(text: &str) -> Result<(Value, Place), Fault> {
    let parsed = parse_to_ast(text, &CollectOptions::default(), &DIALECT).map_err(|error| {
        match error.kind() {
            ParseErrorKind::NestingDepthExceeded => Fault::TooDeep(error.range().start),
            why => Fault::Syntax(error.range().start, why.to_string()),
        }
    })?;
    let root = parsed.value.ok_or(Fault::Syntax(0, "it is empty".into()))?;
    let mut place = Place::at(root.start());
    Ok((value(root, &mut place, 0)?, place))
}

fn value(item: ast::Value, place: &mut Place, depth: usize) -> Result<Value, Fault> {
    let offset = item.start();
    Ok(match item {
        ast::Value::StringLit(text) => text.value.into(),
        ast::Value::BooleanLit(flag) => flag.value.into(),
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::NumberLit(number) => {
            number.value.parse::<Number>().map_err(|_| Fault::out_of_range(offset))?.into()
        }
        ast::Value::Array(array) => {
            let (depth, mut list) =
                (Fault::deeper(depth, offset)?, Vec::with_capacity(array.elements.len()));
            place.make_room(array.elements.len());
            for item in array.elements {
                let mut inner = Place::at(item.start());
                list.push(value(item, &mut inner, depth)?);
                place.add_item(inner);
            }
            list.into()
        }
        ast::Value::Object(object) => {
            let (depth, mut fields) =
                (Fault::deeper(depth, offset)?, Map::with_capacity(object.properties.len()));
            place.make_room(object.properties.len());
            for property in object.properties {
                let (mut inner, name) = (Place::at(property.start()), property.name.into_string());
                if fields.contains_key(&name) {
                    let why = format!("`{name:.120}` is given twice");
                    return Err(Fault::Syntax(inner.offset, why));
                }
                let value = value(property.value, &mut inner, depth)?;
                place.add_field(&name, inner);
                fields.insert(name, value);
            }
            fields.into()
        }
    })
}
