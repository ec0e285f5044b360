//! What a request does: whether it changes anything, in which lane, and in what words a person is asked about it.

use checkrein_events::event::HTTP_READ_TOOL;
use checkrein_events::{Name, request_matches};
use checkrein_policy::ToolKind;
use serde_json::json;

use super::request::Request;
use super::setup::Setup;
use super::{graphql, template};
use crate::{LANE_BYTES_MAX, Nature, Traffic};

/// Many frameworks take the method from one of these.
const OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

/// A header with one of these in its name can say what is to be done, or to whose things.
const OPERATION: [&str; 6] = ["account", "action", "method", "organization", "target", "tenant"];
/// One with any of these differs from one attempt to the next, and changes nothing.
const OF_ONE_ATTEMPT: [&str; 8] =
    ["date", "idempotency", "invocation-id", "npm-session", "request-id", "retry", "time", "trace"];

fn mutations(request: &Request) -> Option<Vec<String>> {
    let is_json =
        request.header("content-type").is_none_or(|it| it.starts_with("application/json"));
    let is_graphql = request.method == "POST"
        && request.path.ends_with("/graphql")
        && !request.path.contains('?')
        && is_json;
    graphql::mutations(&request.text().filter(|_| is_graphql)?)
}

pub(super) fn is_read(setup: &Setup, request: &Request) -> bool {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let is_disguised = |(name, value): (std::borrow::Cow<str>, std::borrow::Cow<str>)| {
        name.eq_ignore_ascii_case("_method")
            || path.contains("graphql") && value.contains("mutation")
    };
    if OVERRIDES.iter().any(|it| request.header(it).is_some())
        || url::form_urlencoded::parse(query.as_bytes()).any(is_disguised)
    {
        return false;
    }
    let is_of_type =
        |wanted| request.header("content-type").is_some_and(|it| it.starts_with(wanted));
    let is_download = || {
        #[derive(serde::Deserialize)]
        struct Batch {
            operation: String,
        }
        request
            .text()
            .and_then(|it| serde_json::from_str::<Batch>(&it).ok())
            .is_some_and(|it| it.operation == "download")
    };
    let is_known_read = match &*request.method {
        "GET" | "HEAD" | "OPTIONS" => {
            request.body_file.is_none() && request.text().is_none_or(|it| it.is_empty())
        }
        "POST" => {
            path.ends_with("/git-upload-pack")
                && query.is_empty()
                && is_of_type("application/x-git-upload-pack-request")
                || request.push.as_ref().is_some_and(|it| it.refs.is_empty())
                || path.ends_with("/info/lfs/objects/batch") && is_download()
                || ["advisories/bulk", "audits/quick"]
                    .iter()
                    .any(|it| path.ends_with(&format!("/-/npm/v1/security/{it}")))
                || mutations(request).is_some_and(|it| it.is_empty())
        }
        _ => false,
    };
    is_known_read || setup.reads.iter().any(|it| request_matches(it, &request.line()))
}

/// The package that npm publishes. Its documents begin with the name and the tags.
fn package(request: &Request) -> Option<String> {
    let text = request.text().or(request.body_file.as_ref().map(|it| (&*it.begins).into()))?;
    (request.method == "PUT" && request.header("npm-command") == Some("publish")).then_some(())?;
    let name = percent_encoding::percent_decode_str(request.bare_path().rsplit('/').next()?)
        .decode_utf8_lossy();
    let version = text.split_once(r#""versions":{""#).and_then(|(_, rest)| rest.split('"').next());
    Some(version.map_or(name.to_string(), |version| format!("{name} {version:.100}")))
}

fn title(setup: &Setup, request: &Request) -> String {
    let url = setup.place.base.url();
    let place = format!(
        "{}{}",
        url[url::Position::BeforeHost..].trim_end_matches('/'),
        request.bare_path()
    );
    if let Some(push) = &request.push {
        return format!("{}, in {}", push.describe(), place.trim_end_matches("/git-receive-pack"));
    }
    let said = match (mutations(request), package(request)) {
        (Some(names), _) if !names.is_empty() => format!("mutation {}: ", names.join(", ")),
        (_, Some(package)) => format!("publish {package}: "),
        _ => String::new(),
    };
    format!("{said}{} {place}", request.method)
}

/// A push is in the lane of its repository, unless the account names lanes itself.
pub(super) fn lane(setup: &Setup, request: &Request) -> Option<String> {
    let lane = match &setup.lane {
        Some(lane) => template::fill(lane, |name| template::part(request, name))?,
        None => {
            let repository = request
                .bare_path()
                .strip_suffix("/git-receive-pack")
                .filter(|_| request.push.is_some())?;
            repository.trim_end_matches(".git").to_lowercase()
        }
    };
    Some(lane).filter(|it| (1..=LANE_BYTES_MAX).contains(&it.len()))
}

pub(super) fn traffic(account: &Name, setup: &Setup, request: &Request) -> Traffic {
    let Request { method, path, body, body_file, .. } = request;
    let headers_with = |words: &[&str], wanted: bool| {
        let fits =
            |(name, _): &(&String, &String)| words.iter().any(|it| name.contains(it)) == wanted;
        json!(Vec::from_iter(request.headers.iter().filter(fits)))
    };
    Traffic {
        title: title(setup, request),
        // A client may give each attempt a header of its own that we do not know of, and a retry must be held all the same.
        essence: json!([
            method,
            path,
            body,
            body_file.as_ref().map(|it| &it.blake3),
            headers_with(&OPERATION, true)
        ]),
        particulars: headers_with(&OF_ONE_ATTEMPT, false),
        is_conditional: request.push.is_some(),
        nature: if is_read(setup, request) { Nature::Read } else { Nature::Write },
        call: (
            HTTP_READ_TOOL.into(),
            ToolKind::Web,
            json!({"account": account, "method": method, "path": path}),
        ),
    }
}
