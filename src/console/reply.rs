//! What every response has, and how an error becomes one.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{HeaderName, HeaderValue};
use checkrein_events::{Error, ErrorKind};
use schemars::JsonSchema;
use serde::Serialize;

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

pub(crate) fn status_of(error: &Error) -> StatusCode {
    match (&*error.code, error.kind) {
        ("not_logged_in" | "link_used", _) => StatusCode::UNAUTHORIZED,
        ("wrong_host" | "wrong_origin" | "bad_csrf_token", _) => StatusCode::FORBIDDEN,
        ("wrong_method", _) => StatusCode::METHOD_NOT_ALLOWED,
        ("too_large", _) => StatusCode::PAYLOAD_TOO_LARGE,
        (code, _) if code.starts_with("no_such_") => StatusCode::NOT_FOUND,
        (_, ErrorKind::Input) => StatusCode::BAD_REQUEST,
        (_, ErrorKind::Refused) => StatusCode::CONFLICT,
        (_, ErrorKind::Failed) => StatusCode::INTERNAL_SERVER_ERROR,
        (_, ErrorKind::Unknown) => StatusCode::BAD_GATEWAY,
        (_, ErrorKind::Unavailable) => StatusCode::SERVICE_UNAVAILABLE,
    }
}

pub(super) fn failure(error: Error) -> HttpResponse {
    HttpResponse::build(status_of(&error)).json(Failure { error })
}
