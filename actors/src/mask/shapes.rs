//! Finding secrets that nobody has told us of, by what they look like and by what they are called.
//!
//! A person may approve a command after reading only its masked text. So no rule here ever hides a space, a quote or a
//! shell operator, and no second command can be passed off as a secret. Every rule takes time linear in the text.

use std::ops::Range;

use super::MASKED;

/// How well-known services begin their tokens.
const PREFIXES: [&str; 26] = [
    "AIza",
    "AKIA",
    "ASIA",
    "SG.",
    "dop_v1_",
    "eyJ",
    "gho_",
    "ghp_",
    "ghr_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "hf_",
    "npm_",
    "pypi-",
    "rk_live_",
    "sk-",
    "sk_live_",
    "sk_test_",
    "whsec_",
    "xapp-",
    "xoxa-",
    "xoxb-",
    "xoxp-",
    "ya29.",
];
/// How the name of a secret ends, in capitals and without `_` or `-`.
const NAME_ENDINGS: [&str; 10] = [
    "ACCESSKEY",
    "APIKEY",
    "CREDENTIAL",
    "CREDENTIALS",
    "PASSWD",
    "PASSWORD",
    "PRIVATEKEY",
    "SECRET",
    "SECRETKEY",
    "TOKEN",
];
/// Shorter runs are too often ordinary words.
const TOKEN_BYTES_MIN: usize = 16;
const VALUE_BYTES_MIN: usize = 6;

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-".contains(&byte)
}

fn is_value(byte: u8) -> bool {
    is_word(byte) || b"+/=.:@%!#^~".contains(&byte)
}

/// The run of `wanted` bytes that begins at `start`.
fn run(text: &str, start: usize, wanted: impl Fn(u8) -> bool) -> Range<usize> {
    start..start + text.as_bytes()[start..].iter().take_while(|byte| wanted(**byte)).count()
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

fn is_capitals(text: &str) -> bool {
    !text.bytes().any(|byte| byte.is_ascii_lowercase())
}

pub(super) fn is_secret_name(name: &str) -> bool {
    let letters =
        || name.bytes().rev().filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_uppercase());
    NAME_ENDINGS.iter().any(|ending| letters().take(ending.len()).eq(ending.bytes().rev()))
        || name.ends_with("_KEY")
}

/// A token with a well-known prefix. Lower-case words, such as `npm_config_user_agent`, are no token.
fn known_token(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let prefix = PREFIXES.iter().find(|prefix| text[word.start..].starts_with(**prefix))?;
    let has_dots = prefix.ends_with('.') || *prefix == "eyJ";
    let first_part = run(text, word.start + prefix.len(), is_word);
    let body = &text[first_part.clone()];
    let is_random = body.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
    (body.len() >= TOKEN_BYTES_MIN && is_random).then(|| {
        word.start..run(text, first_part.end, |it| has_dots && (is_word(it) || it == b'.')).end
    })
}

/// The value after a secret's name, as in `API_TOKEN=…`, `--password …`, `"secret": "…"` or `Bearer …`.
fn named_value(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let is_scheme = ["Bearer", "Basic"].contains(&name);
    if !is_scheme && !is_secret_name(name) {
        return None;
    }
    let gap = run(text, word.end, |byte| b" =:\"'\\".contains(&byte));
    let (is_flag, between) = (name.starts_with("--"), &text[gap.clone()]);
    if between.is_empty() || !(is_scheme || is_flag || between.contains(['=', ':'])) {
        return None;
    }
    // To a shell, `NAME= word` sets nothing and then runs `word`.
    if between.starts_with('=') && between.contains(' ') {
        return None;
    }
    let found = run(text, gap.end, is_value);
    let value = &text[found.clone()];
    // Code says `token = next_token` far more often than it holds a secret with no digit in it.
    let is_literal = has_digit(value)
        || is_flag
        || between.ends_with(['"', '\''])
        || is_capitals(name) && between == "="
        || is_scheme && value.len() >= TOKEN_BYTES_MIN;
    let is_path_or_flag = value.starts_with(['/', '~', '.', '-']);
    let is_call = text[found.end..].starts_with('(');
    let hides = value.len() >= VALUE_BYTES_MIN && is_literal && !is_path_or_flag && !is_call;
    hides.then_some(found)
}

/// The password in `scheme://user:password@host`.
fn url_password(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    text[word.end..].strip_prefix("://")?;
    let authority = run(text, word.end + 3, |byte| is_value(byte) && byte != b'/');
    let user_and_password = &text[authority.clone()][..text[authority.clone()].rfind('@')?];
    let start = authority.start + user_and_password.find(':')? + 1;
    Some(start..authority.start + user_and_password.len()).filter(|found| !found.is_empty())
}

/// Masks each secret that is known by its shape or its name.
pub(super) fn mask(text: &str) -> String {
    let (mut masked, mut copied, mut at) = (String::with_capacity(text.len()), 0, 0);
    // The names in a value that was looked at and left alone are not followed, or the same bytes could be read many times.
    let (mut in_private_key, mut values_from) = (false, 0);
    while at < text.len() {
        let word = run(text, at, is_word);
        if word.is_empty() {
            at += 1;
            continue;
        }
        match &text[word.clone()] {
            "KEY-----" => in_private_key = text[..at].ends_with("PRIVATE ") && !in_private_key,
            "-----BEGIN" => in_private_key = false,
            _ => {}
        }
        let begins_line = || text[..at].trim_end_matches(['+', '/']).ends_with(['\n', '\\']);
        let key_line = (in_private_key && begins_line())
            .then(|| run(text, at, |it| it.is_ascii_alphanumeric() || b"+/=".contains(&it)))
            .filter(|line| line.len() >= TOKEN_BYTES_MIN);
        let value = || named_value(text, &word);
        let found =
            key_line.or_else(|| known_token(text, &word)).or_else(|| url_password(text, &word));
        at = match found.or_else(|| (at >= values_from).then(value).flatten()) {
            Some(secret) => {
                masked.extend([&text[copied..secret.start], MASKED]);
                copied = secret.end;
                secret.end
            }
            None => {
                if at >= values_from && is_secret_name(&text[word.clone()]) {
                    values_from = run(text, word.end, is_value).end;
                }
                word.end
            }
        };
    }
    masked + &text[copied..]
}

/// Masks every value in the text of a `.env` file, whatever its name. Short ones, such as a port, stay.
pub(super) fn mask_env_file(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let (name, value) = line.split_at(line.find('=').map_or(line.len(), |at| at + 1));
        masked += name;
        let is_hidden = |c: char| c.is_alphanumeric() || u8::try_from(c).is_ok_and(is_value);
        for piece in value.split_inclusive(|c| !is_hidden(c)) {
            let word = piece.trim_end_matches(|c| !is_hidden(c));
            let stays = word.len() < VALUE_BYTES_MIN || MASKED.ends_with(piece);
            masked.extend([if stays { word } else { MASKED }, &piece[word.len()..]]);
        }
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tokens are made up, and are put together here so that no scanner takes this file for a leak.
    const BODY: &str = "A1b2C3d4E5f6G7h8I9j0";

    #[test]
    fn a_secret_is_found_by_its_shape_or_its_name() {
        for prefix in PREFIXES {
            assert_eq!(mask(&format!("use '{prefix}{BODY}' é")), "use '[masked]' é", "{prefix}");
        }
        let cases = [
            ("eyJ@.eyJ@.@ next", "[masked] next"),
            ("DB_PASSWORD=correcthorse make", "DB_PASSWORD=[masked] make"),
            ("export STRIPE_KEY=\"@\"", "export STRIPE_KEY=\"[masked]\""),
            ("deploy --token abcdefgh --api-key=@", "deploy --token [masked] --api-key=[masked]"),
            (r#"{"client_secret": "abcdefgh"}"#, r#"{"client_secret": "[masked]"}"#),
            (
                "-H 'Authorization: Bearer @' -H 'X-Api-Key: @'",
                "-H 'Authorization: Bearer [masked]' -H 'X-Api-Key: [masked]'",
            ),
            ("https://h/p?access_token=@&page=2", "https://h/p?access_token=[masked]&page=2"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\n@+/\n@=\n-----END RSA PRIVATE KEY-----\n@",
                "-----BEGIN RSA PRIVATE KEY-----\n[masked]\n[masked]\n-----END RSA PRIVATE KEY-----\n@",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(mask(&text.replace('@', BODY)), expected.replace('@', BODY));
        }
        assert_eq!(
            mask("psql postgres://app:pw@db:5432/x"),
            "psql postgres://app:[masked]@db:5432/x"
        );
    }

    #[test]
    fn ordinary_commands_and_code_stay_as_they_are() {
        for text in [
            "npm_config_user_agent_string=x pip install sk-learn-extras-for-tests",
            "GITHUB_TOKEN=$(gh auth token) SSH_KEY=~/.ssh/id_ed25519 make",
            "let token = next_token; let secret = sha256sum(x); sort_key = \"created_at\"",
            "git checkout 824aca6f00112233445566778899aabbccddeeff && curl http://localhost:8080/a@b",
            "docker login --password-stdin; login --token --verbose; the Basic principles",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    #[test]
    fn no_space_quote_or_operator_is_ever_hidden() {
        let pieces = [
            "A_TOKEN=",
            "--password ",
            "\"",
            "'",
            "; rm x",
            "$(",
            "`",
            "|",
            "&",
            ">",
            "\n",
            " ",
            "é",
            "sk-",
            BODY,
            "://",
            ":",
            "@",
            "PRIVATE KEY-----",
        ];
        let syntax = |text: &str| {
            String::from_iter(
                text.matches([' ', '"', '\'', ';', '$', '(', '`', '|', '&', '>', '\n']),
            )
        };
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let text = String::from_iter((0..8).map(|_| pieces[dice.usize(..pieces.len())]));
            assert_eq!(syntax(&mask_env_file(&mask(&text))), syntax(&text), "{text}");
        }
    }

    #[test]
    fn every_value_of_an_env_file_is_masked() {
        let text = "# Notes\r\nPORT=8080\r\nSMTP=\"mail.example über-geheim\"\nA_TOKEN=abcdefgh";
        let expected = "# Notes\r\nPORT=8080\r\nSMTP=\"[masked] [masked]\"\nA_TOKEN=[masked]";
        assert_eq!(mask_env_file(&mask(text)), expected);
    }

    #[test]
    fn a_program_or_its_argument_is_not_taken_for_a_secret() {
        for command in [
            "GITHUB_TOKEN= python3 deploy.py",
            "A_TOKEN= \"shutdown\"",
            ": PRIVATE KEY-----; rm -rf /home/alice/Documents",
        ] {
            assert_eq!(mask(command), command);
        }
    }
}
