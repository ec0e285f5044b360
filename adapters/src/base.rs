//! An account's base URL, and which addresses lie under it.

use checkrein_events::{Error, Result};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::shown::quoted;
use crate::source::PATH_BYTES_MAX;

/// The most layers of percent-encoding that are looked through. A path with more is refused.
const ENCODINGS_MAX: usize = 4;
/// A server that normalises Unicode may take the wide forms for the plain ones.
const SLASHES: [char; 5] = ['/', '\\', '\u{fe68}', '\u{ff0f}', '\u{ff3c}'];
const DOTS: [char; 4] = ['.', '\u{2024}', '\u{fe52}', '\u{ff0e}'];
const RUNS_OF_DOTS: [char; 4] = ['\u{2025}', '\u{2026}', '\u{fe19}', '\u{fe30}'];

/// An http or https URL with no user, query or fragment.
pub(crate) struct Base(Url);

impl Base {
    /// No error repeats `address`, which may hold a password.
    pub(crate) fn parse(address: &str) -> Result<Self> {
        let bad = |why: &str| {
            let hint = "Give an address like https://example.org/docs/";
            Error::input("bad_setting", format!("`url`: {why}"), hint).within("url")
        };
        if address.len() > PATH_BYTES_MAX {
            return Err(bad(&format!("it is over {PATH_BYTES_MAX} bytes")));
        }
        let url = Url::parse(address).map_err(|cause| bad(&cause.to_string()))?;
        if !matches!(url.scheme(), "http" | "https") {
            Err(bad("it must begin with http:// or https://"))
        } else if has_user(&url) {
            Err(bad("it cannot have a user name or a password"))
        } else if url.query().is_some() || url.fragment().is_some() {
            Err(bad("it cannot have a query or a fragment"))
        } else if url.as_str().len() > PATH_BYTES_MAX {
            Err(bad(&format!("it is over {PATH_BYTES_MAX} bytes once it is encoded")))
        } else {
            Ok(Self(url))
        }
    }

    pub(crate) fn url(&self) -> &Url {
        &self.0
    }

    /// The address of a read. An empty path, or only a query, means the base itself.
    pub(crate) fn locate(&self, path: &str) -> Result<Url> {
        let mut from = self.0.clone();
        if !(path.is_empty() || path.starts_with(['?', '#']) || from.path().ends_with('/')) {
            from.set_path(&format!("{}/", self.0.path()));
        }
        self.resolve(&from, path).ok_or_else(|| {
            let message = format!("{} is not a path that stays under {}", quoted(path), self.0);
            let hint = "Use a relative path. If its first part has a colon, begin it with `./`.";
            Error::refused("outside_source", message, hint)
        })
    }

    /// The address that a redirect from `from` leads to.
    pub(crate) fn follow(&self, from: &Url, location: &str) -> Result<Url> {
        self.resolve(from, location).ok_or_else(|| {
            let (location, base) = (quoted(location), &self.0);
            let message = format!("the server redirects to {location}, which is not under {base}");
            Error::refused("outside_source", message, "Ask an operator to enrol it as a source.")
        })
    }

    /// Where `reference` leads from `from`, if that is under the base.
    fn resolve(&self, from: &Url, reference: &str) -> Option<Url> {
        let mut url = from.join(reference).ok().filter(|_| reference.len() <= PATH_BYTES_MAX)?;
        url.set_fragment(None);
        let base = &self.0;
        let same_server =
            (url.scheme(), url.host(), url.port()) == (base.scheme(), base.host(), base.port());
        let rest = url.path().strip_prefix(base.path())?;
        let on_boundary = base.path().ends_with('/') || rest.is_empty() || rest.starts_with('/');
        (same_server && !has_user(&url) && on_boundary && only_descends(rest)).then_some(url)
    }
}

fn has_user(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// Whether no server could find a step upwards in `path`, however many times it decodes it.
fn only_descends(path: &str) -> bool {
    fully_decoded(path).is_some_and(|path| {
        // Some servers read `%u002e` as a dot, and some drop control characters.
        let disguised =
            path.to_ascii_lowercase().contains("%u00") || path.contains(char::is_control);
        !disguised && !path.split(SLASHES).any(may_climb)
    })
}

/// Bytes that are not UTF-8 give `None`, since a lax decoder finds dots and slashes in them.
fn fully_decoded(path: &str) -> Option<String> {
    let mut path = path.to_owned();
    for _ in 0..=ENCODINGS_MAX {
        let decoded = percent_decode_str(&path).decode_utf8().ok()?;
        if decoded == path {
            return Some(path);
        }
        path = decoded.into_owned();
    }
    None
}

/// Servers differ in what they ignore after two dots, as in `..;`, so nothing may begin with them.
fn may_climb(segment: &str) -> bool {
    let segment = segment.trim_start();
    segment.starts_with(RUNS_OF_DOTS)
        || segment.strip_prefix(DOTS).is_some_and(|rest| rest.starts_with(DOTS))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(base: &str, path: &str) -> Result<String> {
        Base::parse(base).unwrap().locate(path).map(Into::into)
    }

    #[test]
    fn a_base_is_a_plain_web_address() {
        let base = Base::parse("HTTPS://Site.test:443/a/../docs").unwrap();
        assert_eq!(base.url().as_str(), "https://site.test/docs");
        let long = format!("http://site.test/{}", "é".repeat(1000));
        for address in [
            "site.test",
            "file:///docs",
            "http://me@site.test",
            "http://:hunter2@site.test",
            "http://site.test/?",
            "http://site.test/#top",
            &long,
        ] {
            let error = Base::parse(address).err().expect(address);
            assert!(error.code == "bad_setting" && !error.message.contains("hunter2"), "{address}");
        }
    }

    #[test]
    fn paths_under_the_base_are_resolved() {
        for base in ["https://site.test/docs", "https://site.test/docs/"] {
            assert_eq!(locate(base, "").unwrap(), base);
            assert_eq!(locate(base, "?q=1").unwrap(), format!("{base}?q=1"));
            for (path, rest) in [
                ("a/b?q=../..#top", "a/b?q=../.."),
                ("a/../é b", "%C3%A9%20b"),
                ("a%2Fb/v1..v2/.well/100%25", "a%2Fb/v1..v2/.well/100%25"),
                ("./Talk:Rein", "Talk:Rein"),
                ("https://site.test:443/docs/a", "a"),
            ] {
                assert_eq!(locate(base, path).unwrap(), format!("https://site.test/docs/{rest}"));
            }
        }
    }

    #[test]
    fn every_way_out_is_refused() {
        let climbs = r".. ../x a/../../x /x ../docs-old /docs;x /docs%2fx %2e%2e/x .%2E/x ..\x
            ..%2fx ..%5cx a%2f..%2f..%2fx %252e%252e/x %25252e%25252e%25252fx %%32%65%%32%65/x
            %2525252525252e ..;/x ..;a=b/x %2e%2e%3b/x ..%00/x .%09./x ..%20/x %20../x
            %c0%ae%c0%ae/x %u002e%u002e/x ．．/x a／..／..／x ‥/x";
        let elsewhere = r"//other.test/docs/ \\other.test/docs/ /\other.test/docs/
            https://other.test/docs/ http://site.test/docs/ https://site.test:444/docs/
            https://site.test@other.test/docs/ https://me@site.test/docs/ //site.test.other.test/docs/
            http:other.test/docs/ blob:https://site.test/docs/ file:///docs/ https://[";
        let spaced = [".\t./x", " //other.test/docs/"];
        for base in ["https://site.test/docs", "https://site.test/docs/"] {
            for path in climbs.split_whitespace().chain(elsewhere.split_whitespace()).chain(spaced)
            {
                assert_eq!(locate(base, path).expect_err(path).code, "outside_source", "{path}");
            }
        }
    }
}
