//! Offline tours. Each runs real commands under a real daemon, in a scratch home, and reports what it saw.

mod crash;
mod delegation;
mod demo_home;
mod game;
mod gateway;
pub(crate) mod mailer;
mod stop;
pub(crate) mod worker;

use checkrein_events::Result;
use clap::ValueEnum;
use demo_home::DemoHome;
use serde_json::{Value, json};

use crate::cli::{Exit, Tour};
use crate::render::Screen;

pub(crate) fn show(screen: Screen, tour: Option<Tour>) -> Result<Exit> {
    let Some(tour) = tour else {
        let tours: Vec<_> =
            Tour::value_variants().iter().filter_map(Tour::to_possible_value).collect();
        let about = |tour: &clap::builder::PossibleValue| {
            tour.get_help().map(ToString::to_string).unwrap_or_default()
        };
        let json: Value = tours
            .iter()
            .map(|tour| json!({"demo": tour.get_name(), "about": about(tour)}))
            .collect();
        screen.show(&json, || {
            tours
                .iter()
                .map(|tour| format!("checkrein demo {:11} {}\n", tour.get_name(), about(tour)))
                .collect()
        });
        return Ok(Exit::Done);
    };
    let mut demo = DemoHome::new(screen)?;
    let (as_promised, mut seen) = match tour {
        Tour::Crash => crash::play(&mut demo)?,
        Tour::Delegation => delegation::play(&mut demo)?,
        Tour::Game => game::play(&mut demo)?,
        Tour::Gateway => gateway::play(&mut demo)?,
        Tour::Stop => stop::play(&mut demo)?,
    };
    let audit = demo.audit()?;
    let ok = as_promised && audit.ok;
    (seen["ok"], seen["audit"]) = (json!(ok), json!(audit));
    screen.show(&seen, || {
        if ok {
            "\nThe scratch home has been removed."
        } else {
            "\nThat is not what Checkrein promises. Please report it."
        }
        .into()
    });
    Ok(if ok { Exit::Done } else { Exit::Failed })
}
