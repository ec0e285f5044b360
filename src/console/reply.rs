//! What every response has, and how an error becomes one.

use actix_web::HttpResponse;
use actix_web::http::header::{HeaderName, HeaderValue};
use checkrein_events::Error;
use schemars::JsonSchema;
use serde::Serialize;

use crate::web::status_of;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";
const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, a browser may send `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

/// The body of every JSON response that is not a success.
#[derive(Serialize, JsonSchema)]
pub(super) struct Failure {
    error: Error,
}

pub(super) fn hardened(mut response: HttpResponse) -> HttpResponse {
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    response
}

pub(super) fn failure(error: Error) -> HttpResponse {
    let hint = crate::hints::for_the_console(&error.hint);
    HttpResponse::build(status_of(&error)).json(Failure { error: error.with_hint(hint) })
}

/// For a request whose task or thread ended without an answer.
pub(super) fn cut_short() -> Error {
    Error::unknown("no_answer", "the request was cut short", "Look at the page.")
}
