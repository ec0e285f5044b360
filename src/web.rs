//! The pieces that an actix-web service expects. They need the feature `actix-web`.
//!
//! A [`Guarded`] that was given to `App::app_data` is an extractor, and an [`Attempt`] is a response.

use std::fmt;
use std::future::{Ready, ready};

use actix_web::body::BoxBody;
use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::http::header::RETRY_AFTER;
use actix_web::{FromRequest, HttpRequest, HttpResponse, Responder, ResponseError};
use checkrein_events::{Error, ErrorKind};
use serde::Serialize;
use serde_json::json;

use crate::effect::{Attempt, Guarded, State};
use crate::hints;

const KEY_HEADER: &str = "Idempotency-Key";
/// With the longest name of an effect before it, it still fits a request's key.
const KEY_BYTES_MAX: usize = 128;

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

/// An [`Error`] as a response: `{"error": …}`, with a hint that suits your service's clients. `?` makes one.
///
/// Bad input is 400, something absent 404, too much 413, a refusal 409, an unknown 502, and an unavailable runtime 503.
#[derive(Debug, Clone)]
pub struct HttpError(Error);

impl HttpError {
    /// The error, with its hint as it was.
    pub fn error(&self) -> &Error {
        &self.0
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl ResponseError for HttpError {
    fn status_code(&self) -> StatusCode {
        status_of(&self.0)
    }

    fn error_response(&self) -> HttpResponse {
        let (mut response, mut error) = (
            HttpResponse::build(self.status_code()),
            hints::for_a_services_clients(self.0.clone()),
        );
        if error.kind == ErrorKind::Unavailable {
            response.insert_header((RETRY_AFTER, "1"));
            // The message may name a file or a database.
            tracing::warn!("a request could not be served: {error}");
            error = error.with_message("the service is unavailable");
        }
        response.json(json!({ "error": error }))
    }
}

/// The request's `Idempotency-Key` header, of 1 to 128 characters. A request without one gets 400.
///
/// All who call through one agent share its keys. If your clients do not trust each other, put their identity before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RequestKey(String);

impl std::ops::Deref for RequestKey {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl FromRequest for RequestKey {
    type Error = HttpError;
    type Future = Ready<Result<Self, HttpError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let key = request.headers().get(KEY_HEADER).and_then(|it| it.to_str().ok());
        let key = key.filter(|it| (1..=KEY_BYTES_MAX).contains(&it.len()));
        ready(key.map(|it| Self(it.into())).ok_or_else(|| {
            let message = format!(
                "the request needs an {KEY_HEADER} header of 1 to {KEY_BYTES_MAX} characters"
            );
            Error::input(
                "bad_key",
                message,
                "Choose one for each piece of work, and send the same with each retry.",
            )
            .into()
        }))
    }
}

impl<A: 'static, R: 'static> FromRequest for Guarded<A, R> {
    type Error = HttpError;
    type Future = Ready<Result<Self, HttpError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(request.app_data::<Self>().cloned().ok_or_else(|| {
            Error::failed(
                "no_app_data",
                "the handler's `Guarded` was not given to `App::app_data`",
                "This is a bug in the application.",
            )
            .into()
        }))
    }
}

/// Done is 200, waiting or running 202, not done 422 and unknown 502. The body is the attempt as JSON.
impl<R: Serialize> Responder for Attempt<R> {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        let status = match self.state {
            State::Done => StatusCode::OK,
            State::Waiting | State::Running => StatusCode::ACCEPTED,
            State::NotDone => StatusCode::UNPROCESSABLE_ENTITY,
            State::Unknown => StatusCode::BAD_GATEWAY,
        };
        HttpResponse::build(status).json(self)
    }
}
