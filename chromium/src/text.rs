//! The text of a page's elements, a line for each block, from the HTML that Chromium writes out for its DOM.
//!
//! A DOM snapshot would know the page's style sheets too, but takes five times as long.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

const VOID: &str = "area base br col embed hr img input link meta source track wbr";
const UNSHOWN: &str = "script style template noscript title textarea select";
const BLOCKS: &str = "address article aside blockquote br dd details div dl dt fieldset figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section summary table tr ul";

fn is_among(names: &str, name: &[u8]) -> bool {
    names.split(' ').any(|listed| listed.as_bytes() == name)
}

fn attribute<'a>(tag: &'a StartTag<()>, name: &str) -> Option<&'a [u8]> {
    tag.attributes.get(name.as_bytes()).map(|value| &value[..])
}

fn is_hidden(tag: &StartTag<()>) -> bool {
    let style =
        String::from_utf8_lossy(attribute(tag, "style").unwrap_or_default()).replace(' ', "");
    is_among(UNSHOWN, &tag.name)
        || attribute(tag, "hidden").is_some()
        || style.contains("display:none")
}

/// The text of each element that has one of these `data-testid`s, grouped by id.
pub(super) fn texts(html: &str, ids: &[String]) -> Vec<Vec<String>> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let tokens: Vec<Token> = Tokenizer::new_with_emitter(html, emitter).flatten().collect();
    let of = |id: &String| {
        let has_id = |token: &Token| matches!(token, Token::StartTag(tag) if attribute(tag, "data-testid") == Some(id.as_bytes()));
        let starts = tokens.iter().enumerate().filter(|(_, token)| has_id(token));
        // Two are enough to show that there is more than one.
        starts.take(2).map(|(start, _)| text_of(&tokens[start..])).collect()
    };
    ids.iter().map(of).collect()
}

#[derive(Clone, Copy)]
struct Open {
    hidden: bool,
    keeps_lines: bool,
}

/// `tokens` begins with the element's start tag. Chromium writes every end tag, so none has to be inferred.
fn text_of(tokens: &[Token]) -> String {
    // Text that stands alone in its element was put there by a script, and its line breaks are meant.
    let alone = matches!(tokens, [_, Token::String(_), Token::EndTag(_), ..]);
    let (mut text, mut open) = (String::new(), Vec::<Open>::new());
    let gap = |name: &[u8]| {
        if is_among(BLOCKS, name) {
            "\n"
        } else if is_among("td th", name) {
            " "
        } else {
            ""
        }
    };
    for token in tokens {
        let outer = open.last().copied();
        match token {
            Token::StartTag(tag) => {
                text += gap(&tag.name);
                let hidden = outer.is_some_and(|outer| outer.hidden || is_hidden(tag));
                let keeps_lines =
                    alone || *tag.name == b"pre" || outer.is_some_and(|outer| outer.keeps_lines);
                open.extend((!is_among(VOID, &tag.name)).then_some(Open { hidden, keeps_lines }));
            }
            Token::EndTag(tag) => {
                text += gap(&tag.name);
                open.pop();
            }
            Token::String(words) => match outer {
                Some(Open { hidden: false, keeps_lines: true }) => {
                    text += &String::from_utf8_lossy(words)
                }
                Some(Open { hidden: false, .. }) => {
                    text += &String::from_utf8_lossy(words).replace('\n', " ")
                }
                _ => {}
            },
            _ => {}
        }
        if open.is_empty() {
            break;
        }
    }
    let tidy = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    text.lines().map(tidy).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_lines_and_what_is_not_shown_is_left_out() {
        let html = "<script>'<p data-testid=\"a\">'</script><input data-testid=\"b\">after\
            <ul data-testid=\"a\"><li>one\n &amp; <b>t</b>wo</li><li style=\"display: none;\">no</li><style>p{}</style><li>x<br>y</li></ul>after\
            <div data-testid=\"c\">1\n2</div><p data-testid=\"c\"></p>";
        let found = texts(html, &["a", "b", "c", "d"].map(String::from));
        assert_eq!(found, [vec!["one & two\nx\ny"], vec![""], vec!["1\n2", ""], vec![]]);
    }
}
