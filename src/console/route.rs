//! One row of the route table. Its handler's types are also its schemas, so the two cannot differ.

use std::rc::Rc;

use actix_web::http::Method;
use actix_web::{HttpResponse, web};
use checkrein_events::{Error, Result};
use futures_util::future::LocalBoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::pages::{self, View};
use super::reply;
use super::visit::{self, Access, Visit};

type Handler = Rc<dyn Fn(Visit, web::Payload) -> LocalBoxFuture<'static, Result<HttpResponse>>>;
pub(super) type Describe = fn(&mut SchemaGenerator) -> Schema;

/// What the OpenAPI document says of a route.
#[derive(Clone, Copy)]
pub(super) struct Description {
    pub summary: &'static str,
    /// The query of a read, or the body of a change.
    pub input: Describe,
    pub media_type: &'static str,
    pub output: Describe,
}

#[derive(Clone)]
pub(super) struct Route {
    pub path: &'static str,
    pub access: Access,
    /// Pages and their assets have none.
    pub description: Option<Description>,
    handler: Handler,
}

impl Route {
    /// A `GET` that makes its own response.
    pub fn raw<Q, F>(
        path: &'static str,
        access: Access,
        answer: impl Fn(Visit, Q) -> F + 'static,
    ) -> Self
    where
        Q: DeserializeOwned,
        F: Future<Output = Result<HttpResponse>> + 'static,
    {
        let handler: Handler = Rc::new(move |visit, _| {
            let answer = visit.query().map(|query| answer(visit, query));
            Box::pin(async move { answer?.await })
        });
        Self { path, access, description: None, handler }
    }

    /// A `GET` of something other than the API's JSON, which the OpenAPI document lists too.
    pub fn other<Q, F>(
        path: &'static str,
        summary: &'static str,
        (access, media_type): (Access, &'static str),
        answer: fn(Visit, Q) -> F,
    ) -> Self
    where
        Q: DeserializeOwned + JsonSchema + 'static,
        F: Future<Output = Result<HttpResponse>> + 'static,
    {
        let output: Describe = |_| Schema::default();
        let description = Some(Description { summary, input: Q::json_schema, media_type, output });
        Self { description, ..Self::raw(path, access, answer) }
    }

    pub fn page<Q, F>(path: &'static str, draw: fn(Visit, Q) -> F) -> Self
    where
        Q: DeserializeOwned + 'static,
        F: Future<Output = Result<View>> + 'static,
    {
        let handler: Handler = Rc::new(move |visit, _| {
            Box::pin(async move {
                pages::framed(&visit, async { draw(visit.clone(), visit.query()?).await }).await
            })
        });
        Self { path, access: Access::Read, description: None, handler }
    }

    pub fn read<Q, R, F>(path: &'static str, summary: &'static str, read: fn(Visit, Q) -> F) -> Self
    where
        Q: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema,
        F: Future<Output = Result<R>> + 'static,
    {
        let answer = move |visit, query| async move {
            Ok(HttpResponse::Ok().json(read(visit, query).await?))
        };
        let description = Some(Description::json::<R>(summary, Q::json_schema));
        Self { description, ..Self::raw(path, Access::Read, answer) }
    }

    pub fn change<B, R, F>(
        path: &'static str,
        summary: &'static str,
        change: fn(Visit, B) -> F,
    ) -> Self
    where
        B: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema + 'static,
        F: Future<Output = Result<R>> + 'static,
    {
        let handler: Handler = Rc::new(move |visit, payload| {
            Box::pin(async move {
                // As a task of its own, it is not left half done by a browser that goes away.
                let done = actix_web::rt::spawn(change(visit, visit::body(payload).await?)).await;
                Ok(HttpResponse::Ok().json(done.map_err(|_| reply::cut_short())??))
            })
        });
        let description =
            Some(Description::json::<R>(summary, SchemaGenerator::subschema_for::<B>));
        Self { path, access: Access::Change, description, handler }
    }

    pub fn method(&self) -> Method {
        if self.access == Access::Change { Method::POST } else { Method::GET }
    }

    pub async fn serve(self, visit: Visit, payload: web::Payload) -> HttpResponse {
        let answer = async {
            visit.admit(self.access)?;
            if visit.request.method() != self.method() {
                let hint = format!("Use {}.", self.method());
                return Err(Error::input(
                    "wrong_method",
                    "this route does not take that method",
                    hint,
                ));
            }
            (self.handler)(visit.clone(), payload).await
        };
        reply::hardened(answer.await.unwrap_or_else(|error| match self.description {
            Some(_) => reply::failure(error),
            None => pages::refusal(&error),
        }))
    }
}

impl Description {
    fn json<R: JsonSchema>(summary: &'static str, input: Describe) -> Self {
        let output = SchemaGenerator::subschema_for::<R>;
        Self { summary, input, media_type: "application/json", output }
    }
}
