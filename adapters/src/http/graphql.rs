//! Telling a GraphQL query from a mutation. Whatever is not plainly a query is taken to write.

use serde::Deserialize;
use serde::de::IgnoredAny;

/// A field that is unknown or repeated could make a server run something else, so either makes this unreadable.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    query: String,
    #[serde(default, rename = "variables")]
    _variables: IgnoredAny,
    #[serde(default, rename = "operationName")]
    _name: IgnoredAny,
}

/// The names and the brackets of a document, without its strings and comments.
fn tokens(mut text: &str) -> Option<Vec<&str>> {
    let (mut tokens, is_name) = (Vec::new(), |it: char| it.is_ascii_alphanumeric() || it == '_');
    while let Some(first) = text.chars().next() {
        let length = match first {
            '#' => text.find(['\n', '\r']).unwrap_or(text.len()),
            // Servers differ on an escape in a block string, so one that has any is not read.
            '"' if text.starts_with("\"\"\"") => {
                text[3..].find("\"\"\"").filter(|end| !text[..end + 3].contains('\\'))? + 6
            }
            '"' => {
                let mut is_escaped = false;
                text[1..].find(|it| {
                    !std::mem::replace(&mut is_escaped, false) && {
                        is_escaped = it == '\\';
                        it == '"'
                    }
                })? + 2
            }
            _ if is_name(first) => text.find(|it| !is_name(it)).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        if is_name(first) || "{}():".contains(first) {
            tokens.push(&text[..length]);
        }
        text = &text[length..];
    }
    Some(tokens)
}

/// What the request's `body` changes, such as `createIssue`. It is empty for a query, and `None` if the body cannot be read.
pub(super) fn mutations(body: &str) -> Option<Vec<String>> {
    let call: Call =
        serde_json::from_str(body).ok().filter(|_| body.trim_start().starts_with('{'))?;
    let tokens = tokens(&call.query)?;
    let (mut found, mut depth, mut kind, mut in_braces) = (Vec::new(), 0_usize, None, false);
    for (index, token) in tokens.iter().copied().enumerate() {
        match token {
            "{" | "(" => depth += 1,
            "}" | ")" => depth = depth.checked_sub(1)?,
            _ if depth == 0 && kind.is_none() => {
                kind = Some(["query", "fragment", "mutation"].into_iter().find(|it| *it == token)?)
            }
            // Even as a name it is not let pass, in case a server finds the end of a definition elsewhere.
            "mutation" | "subscription" if depth == 0 => return None,
            _ => {}
        }
        if depth == 0 && token == "}" && kind.take() == Some("mutation") && found.is_empty() {
            found.push("a mutation".into());
        }
        if depth == 1 && ["{", "("].contains(&token) {
            in_braces = token == "{";
        }
        let is_field = !"{}():".contains(token) && tokens.get(index + 1) != Some(&":");
        if kind == Some("mutation") && depth == 1 && is_field && in_braces {
            found.push(token.to_owned());
        }
    }
    (depth == 0 && kind.is_none()).then_some(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_plainly_a_query_changes_nothing() {
        let of = |query: &str| {
            mutations(&json!({"query": query, "variables": {"a": 1}}).to_string())
                .map(|it| it.join(" "))
        };
        for query in [
            "{ a }",
            "query A($b: B = {c: 1}) { a(d: \"} mutation {\\\"\") { ...E } } # mutation\nfragment E on F { mutation }",
        ] {
            assert_eq!(of(query).as_deref(), Some(""), "{query}");
        }
        assert_eq!(
            of("query { a } mutation B($c: C!) { d: createIssue(input: $c) { id } close }")
                .as_deref(),
            Some("createIssue close")
        );
        assert_eq!(of("#\rmutation { a }").as_deref(), Some("a"));
        for unclear in [
            "subscription { a }",
            "{ a",
            "query mutation { a }",
            "{ a(b: \"\"\" \\\"\"\" \"\"\") }",
            "}",
        ] {
            assert_eq!(of(unclear), None, "{unclear}");
        }
        for body in [
            r#"{"query": "{a}", "query": "mutation {a}"}"#,
            r#"{"query": "{a}", "Query": "mutation {a}"}"#,
            r#"["{a}"]"#,
        ] {
            assert_eq!(mutations(body), None, "{body}");
        }
    }
}
