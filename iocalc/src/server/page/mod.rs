//! The play page. The server draws each part, for the first load and again after every move.

mod chart;
mod misread;
mod scene;
mod seat;
mod shown;
mod table;
mod view;

use actix_web::http::{Method, header};
use actix_web::{HttpRequest, HttpResponse};
use serde::Deserialize;
use serde_json::Value;

use super::Site;
use super::request::fields;
use crate::Refusal;
use seat::Seat;
use table::{Table, Update};

const NO_SEAT: Refusal = Refusal {
    status: 400,
    code: "no-cookie",
    message: "The page keeps its game in a cookie. Allow cookies, then reload.",
};

pub(super) enum Route {
    Page,
    Asset { content_type: &'static str, text: &'static str },
    Season,
    Hint,
    NewGame,
    Trial,
}

#[derive(Deserialize)]
struct SeasonForm {
    command: String,
    /// The season that the page showed.
    after: Option<u64>,
}

#[derive(Deserialize)]
struct NewGameForm {
    scenario: String,
    seed: String,
}

#[derive(Deserialize)]
struct TrialForm {
    first: String,
    second: String,
    seasons: String,
}

impl Route {
    pub(super) fn at(path: &str) -> Option<Self> {
        let asset = |content_type, text| Self::Asset { content_type, text };
        Some(match path {
            "/" | "/index.html" | "/play" | "/play/" => Self::Page,
            "/play/play.css" => asset("text/css", include_str!("assets/play.css")),
            "/play/scene.css" => asset("text/css", include_str!("assets/scene.css")),
            "/play/play.js" => asset("text/javascript", include_str!("assets/play.js")),
            "/play/icon.svg" => asset("image/svg+xml", include_str!("assets/icon.svg")),
            "/play/season" => Self::Season,
            "/play/hint" => Self::Hint,
            "/play/new" => Self::NewGame,
            "/play/trial" => Self::Trial,
            _ => return None,
        })
    }

    pub(super) fn method(&self) -> Method {
        if matches!(self, Self::Page | Self::Asset { .. }) { Method::GET } else { Method::POST }
    }

    pub(super) fn serve(
        self,
        site: &Site,
        request: &HttpRequest,
        body: Value,
    ) -> Result<HttpResponse, Refusal> {
        let mut game = site.game();
        let mut response = HttpResponse::Ok();
        Ok(match self {
            Self::Asset { content_type, text } => response.content_type(content_type).body(text),
            Self::Page => {
                let seat = Seat::of(request).map_or_else(|| Seat::new("", ""), Ok)?;
                let html = view::page(&Table::new(&mut game, &seat).parts()?, &seat)?;
                response.insert_header((header::SET_COOKIE, seat.cookie()));
                response.content_type("text/html; charset=utf-8").body(html)
            }
            Self::Season => {
                let form: SeasonForm =
                    fields(&body, "A season needs a command, which may be empty.")?;
                let seat = Seat::of(request).ok_or(NO_SEAT)?;
                response.json(Table::new(&mut game, &seat).play(form.command, form.after)?)
            }
            Self::Hint => {
                let seat = Seat::of(request).ok_or(NO_SEAT)?;
                response.json(Table::new(&mut game, &seat).hint()?)
            }
            Self::NewGame => {
                let form: NewGameForm = fields(&body, "A new game needs a scenario and a seed.")?;
                let seat = Seat::new(&form.scenario, &form.seed)?;
                let update =
                    Update { parts: Table::new(&mut game, &seat).parts()?, ..Update::default() };
                response.insert_header((header::SET_COOKIE, seat.cookie())).json(update)
            }
            Self::Trial => {
                let form: TrialForm =
                    fields(&body, "A trial needs two agents and a number of seasons.")?;
                let seat = Seat::of(request).ok_or(NO_SEAT)?;
                // The game refuses 0 seasons in words that give the range.
                let seasons = form.seasons.parse().unwrap_or(0);
                response.json(Table::new(&mut game, &seat).trial(
                    form.first,
                    form.second,
                    seasons,
                )?)
            }
        })
    }
}
