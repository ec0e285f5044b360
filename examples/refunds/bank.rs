//! A stand-in for someone else's API. Every `POST /refunds` pays again, since `reference` is only a memo.

use std::net::TcpListener;
use std::{future, io};

use actix_web::web::{self, Bytes, Data, Json, Path};
use actix_web::{App, HttpResponse, HttpServer};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub customer: String,
    pub cents: u64,
    pub reference: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Pending,
    Paid,
    Declined,
}

/// A line of the bank's history.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Refund {
    pub number: usize,
    pub state: State,
    pub request: Request,
}

/// What goes wrong with one request.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(not(test), expect(dead_code, reason = "the tour meets one, and conformance the rest"))]
pub enum Mishap {
    Decline,
    LoseReply,
    LoseRequest,
    Hold,
}

#[derive(Default)]
struct Books {
    history: Vec<Refund>,
    next: Option<Mishap>,
}

pub struct Bank {
    pub url: String,
    books: watch::Sender<Books>,
}

impl Bank {
    /// Serves until the actix system ends.
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}", listener.local_addr()?);
        let books = watch::Sender::new(Books::default());
        let shared = Data::new(books.clone());
        let app = move || {
            App::new()
                .app_data(shared.clone())
                .route("/refunds", web::post().to(pay))
                .route("/history/{reference}", web::get().to(history))
        };
        actix::spawn(HttpServer::new(app).workers(1).disable_signals().listen(listener)?.run());
        Ok(Self { url, books })
    }

    pub fn on_next_request(&self, mishap: Mishap) {
        self.books.send_modify(|books| books.next = Some(mishap));
    }

    pub fn count(&self, state: State) -> usize {
        self.books.borrow().history.iter().filter(|refund| refund.state == state).count()
    }

    /// Pays whatever is being held.
    #[cfg(test)]
    pub fn clear_pending(&self) {
        self.books.send_modify(|books| {
            let pending = books.history.iter_mut().filter(|it| it.state == State::Pending);
            pending.for_each(|refund| refund.state = State::Paid);
        });
    }
}

async fn pay(books: Data<watch::Sender<Books>>, Json(request): Json<Request>) -> HttpResponse {
    let (mut mishap, mut index) = (None, 0);
    books.send_modify(|books| {
        (mishap, index) = (books.next.take(), books.history.len());
        let state = match mishap {
            Some(Mishap::LoseRequest) => return,
            Some(Mishap::Decline) => State::Declined,
            Some(Mishap::Hold) => State::Pending,
            Some(Mishap::LoseReply) | None => State::Paid,
        };
        books.history.push(Refund { number: index + 1, state, request });
    });
    if matches!(mishap, Some(Mishap::LoseReply | Mishap::LoseRequest)) {
        return hang_up();
    }
    match books.subscribe().wait_for(|books| books.history[index].state != State::Pending).await {
        Ok(books) => HttpResponse::Ok().json(&books.history[index]),
        Err(_) => hang_up(),
    }
}

/// A body that fails makes actix-web drop the connection.
fn hang_up() -> HttpResponse {
    let broken = future::ready(Err::<Bytes, _>(io::Error::other("the line went dead")));
    HttpResponse::Ok().streaming(futures_util::stream::once(broken))
}

async fn history(books: Data<watch::Sender<Books>>, reference: Path<String>) -> Json<Vec<Refund>> {
    let books = books.borrow();
    Json(books.history.iter().filter(|it| it.request.reference == *reference).cloned().collect())
}
