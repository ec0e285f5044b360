//! The arguments of a `request`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use checkrein_events::{Error, Fields, Result};
use hyper::Method;
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::{Position, Url};

use super::git::Push;
use super::remote::{Body, Remote, whole};
use super::setup::Setup;
use super::spool::Spool;
use crate::base::Base;
use crate::process::off_thread;
use crate::shown::quoted;

const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];
const HEADERS_MAX: usize = 100;
const HEADER_BYTES_MAX: usize = 16 << 10;
const BEGINNING_CHARS: usize = 400;
/// These belong to one connection, or say who is asking and where. They are never a step's to set.
const NOT_A_STEPS: [&str; 14] = [
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "cookie",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// A request, as it is approved and sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Request {
    pub method: String,
    /// From the base on, with any query.
    pub path: String,
    /// Their names are in lower case.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// Text is sent as it is, and anything else as JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body_file: Option<BodyFile>,
    /// What the body asks of a git repository. It is always read from the body itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub push: Option<Push>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct BodyFile {
    pub blake3: String,
    pub bytes: u64,
    /// Its first words, if it is text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub begins: String,
}

pub(super) fn is_a_steps(setup: &Setup, header: &str) -> bool {
    !NOT_A_STEPS.contains(&header) && setup.place.headers.iter().all(|(own, _)| own != header)
}

fn bad(field: &str, message: String, hint: &str) -> Error {
    Error::input("bad_request", message, hint).within(field)
}

/// The address of `path`, which starts at the base whether or not it begins with a slash.
pub(super) fn locate(base: &Base, path: &str) -> Result<Url> {
    let outside = || {
        let message = format!("{} is not a path that stays under {}", quoted(path), base.url());
        Error::refused(
            "outside_account",
            message,
            "Give a path from there on, like /charges?limit=1",
        )
        .within("path")
    };
    let bare = path.split('?').next().unwrap_or_default();
    if bare.starts_with("//")
        || bare.contains("://")
        || bare.contains('\\')
        || path.contains(char::is_control)
    {
        return Err(outside());
    }
    let relative = if bare.is_empty() {
        path.into()
    } else {
        format!("./{}", path.strip_prefix('/').unwrap_or(path))
    };
    base.locate(&relative).map_err(|_| outside())
}

fn read_headers(
    setup: &Setup,
    given: Option<&Map<String, Value>>,
) -> Result<BTreeMap<String, String>> {
    let mut headers = BTreeMap::new();
    for (name, value) in given.into_iter().flatten() {
        let refuse = |why: &str, hint| {
            Err(bad("headers", format!("the header {} {why}", quoted(name)), hint))
        };
        let (Ok(known), Some(text)) = (
            name.parse::<HeaderName>(),
            value.as_str().filter(|it| HeaderValue::from_str(it).is_ok()),
        ) else {
            return refuse(
                "is not a name with one line of text",
                "Write it like: headers = { accept = \"text/plain\" }",
            );
        };
        if !is_a_steps(setup, known.as_str()) {
            return refuse(
                "is set at the send, and not by a step",
                "Leave it out. Credentials come from the account.",
            );
        }
        if headers.insert(known.as_str().to_owned(), text.to_owned()).is_some() {
            return refuse("is given twice", "Give it once.");
        }
        if headers.len() > HEADERS_MAX || text.len() > HEADER_BYTES_MAX {
            return refuse(
                &format!(
                    "is past the limit of {HEADERS_MAX} headers, of {HEADER_BYTES_MAX} bytes each"
                ),
                "Send fewer.",
            );
        }
    }
    Ok(headers)
}

impl Request {
    pub async fn prepare(
        setup: &Setup,
        arguments: &Map<String, Value>,
        spool: Option<&Spool>,
    ) -> Result<Self> {
        let fields =
            Fields::new(arguments, &["method", "path", "headers", "body", "body_file", "push"])?;
        let method = fields
            .text("method")?
            .ok_or_else(|| Fields::missing("method", "\"POST\""))?
            .to_ascii_uppercase();
        if !METHODS.contains(&&*method) {
            return Err(
                Error::not_one_of("bad_request", "method", &method, METHODS).within("method")
            );
        }
        let base = &setup.place.base;
        let url = locate(
            base,
            fields.text("path")?.ok_or_else(|| Fields::missing("path", "\"/charges\""))?,
        )?;
        let path = url[Position::BeforePath..Position::AfterQuery]
            [base.url().path().trim_end_matches('/').len()..]
            .to_owned();
        let (headers, body) = (
            read_headers(setup, fields.table("headers")?)?,
            fields.value("body").filter(|it| !it.is_null()).cloned(),
        );
        let mut request = Self { method, path, headers, body, body_file: None, push: None };
        let mut head = request.text().unwrap_or_default().as_bytes().to_vec();
        if let Some(file) = fields.table("body_file")? {
            let digest =
                file.get("blake3").and_then(Value::as_str).filter(|_| request.body.is_none());
            let (Some(blake3), Some(spool)) = (digest.map(String::from), spool.cloned()) else {
                return Err(bad(
                    "body_file",
                    "only a gateway can send a body from a file".into(),
                    "Give `body` alone.",
                ));
            };
            let digest = blake3.clone();
            let (bytes, first) = off_thread(move || spool.head(&digest)).await?;
            head = first;
            let text = head.utf8_chunks().next().map(|it| it.valid()).unwrap_or_default();
            let begins = String::from_iter(text.chars().take(BEGINNING_CHARS));
            let is_text = !begins.contains('\0')
                && (begins.len() == head.len() || begins.chars().count() == BEGINNING_CHARS);
            request.body_file = Some(BodyFile {
                blake3,
                bytes,
                begins: if is_text { begins } else { String::new() },
            });
        }
        if request.method == "POST" && request.bare_path().ends_with("/git-receive-pack") {
            let push = Push::read(&head).filter(|_| request.header("content-encoding").is_none());
            let unread = || {
                bad(
                    "body",
                    "the refs of this push cannot be read".into(),
                    "Push with no signature and no compression, and fewer refs at once.",
                )
            };
            request.push = Some(push.ok_or_else(unread)?);
        }
        Ok(request)
    }

    /// The request that prepared `arguments` stand for.
    pub fn of(arguments: &Map<String, Value>) -> Result<Self> {
        Self::deserialize(arguments).map_err(|error| {
            bad("path", format!("the request cannot be read: {error}"), "Propose it again.")
        })
    }

    pub fn arguments(&self) -> Map<String, Value> {
        serde_json::from_value(serde_json::json!(self)).unwrap_or_default()
    }

    pub fn bare_path(&self) -> &str {
        self.path.split('?').next().unwrap_or_default()
    }

    /// What a grant can bound.
    pub fn line(&self) -> String {
        format!("{} /{}", self.method, self.bare_path().strip_prefix('/').unwrap_or_default())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(&name.to_ascii_lowercase()).map(String::as_str)
    }

    /// The body, unless it is in a file.
    pub fn text(&self) -> Option<Cow<'_, str>> {
        self.body
            .as_ref()
            .map(|body| body.as_str().map_or_else(|| body.to_string().into(), Into::into))
    }

    /// It as it goes out, with the account's credentials.
    pub async fn build(
        &self,
        remote: &Remote,
        spool: Option<&Spool>,
    ) -> Result<hyper::Request<Body>, String> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            headers.insert(
                name.parse::<HeaderName>().map_err(|it| it.to_string())?,
                HeaderValue::from_str(value).map_err(|it| it.to_string())?,
            );
        }
        if self.body.as_ref().is_some_and(|it| !it.is_string()) {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        }
        let (body, bytes) = match (self.body_file.clone(), spool.cloned()) {
            (Some(BodyFile { blake3, bytes, .. }), Some(spool)) => {
                (off_thread(move || spool.body(&blake3)).await.map_err(|it| it.to_string())?, bytes)
            }
            (Some(_), None) => return Err("this runtime does not have the request's body".into()),
            (None, _) => {
                let text = self.text().unwrap_or_default().into_owned();
                (whole(text.clone()), text.len() as u64)
            }
        };
        if bytes > 0 || ["POST", "PUT", "PATCH"].contains(&&*self.method) {
            headers.insert(CONTENT_LENGTH, bytes.into());
        }
        let url = locate(&remote.place.base, &self.path).map_err(|it| it.to_string())?;
        remote.request(
            self.method.parse::<Method>().map_err(|it| it.to_string())?,
            &url,
            headers,
            body,
        )
    }
}
