//! Putting the inbox's questions at a terminal, one after another.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use checkrein_events::{Error, Result};
use checkrein_projections::Filter;
use rustix::process::{Signal, kill_current_process_group};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGWINCH};

use super::waiting;
use crate::cli::asking::{
    Decided, Decision, Dialog, Effect, Item, Keyboard, Mailbox, Place, Question, Questions, Sender,
    TICK, Terminal, await_any,
};
use crate::cli::invocation::Invocation;
use crate::render::Reader;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const ENTER: &str = "\x1b[?1049h";
const LEAVE: &str = "\x1b[?2004;1049l\x1b[?25h";

enum News {
    /// What waits, as read after this many decisions had been carried out.
    Waiting(Result<Questions>, usize),
    Decided(Decided),
}

/// Reads what waits, now and then and at once after each decision. Reading and signing never hold the screen up.
fn keep_reading(
    mut invocation: Invocation,
    (scope, reader): (Filter, Reader),
    decided: &mpsc::Receiver<()>,
    news: &Sender<News>,
) {
    let (mut known, mut decisions) = (Questions::new(), 0);
    loop {
        decisions += decided.recv_timeout(LOOK_EVERY).into_iter().chain(decided.try_iter()).count();
        let items = invocation
            .use_running_daemon()
            .and_then(|()| waiting::decisions(&mut invocation, &scope, reader.key));
        let questions = items.map(|items| Question::about_each(items, &known, &reader));
        known = questions.clone().unwrap_or_default();
        if !news.send(News::Waiting(questions, decisions)) {
            return;
        }
    }
}

/// Returns once nothing is left to ask or the person quits, with what was decided.
pub(super) fn walk(
    mut terminal: Terminal,
    invocation: &Invocation,
    whose: (Filter, Reader),
    items: Vec<Item>,
) -> Result<Vec<Decided>> {
    let (news, mailbox) = Mailbox::catching(&[SIGWINCH, SIGCONT, SIGINT, SIGTERM, SIGHUP])
        .map_err(|error| {
            Error::unavailable(
                "no_signals",
                format!("the terminal cannot be watched: {error}"),
                "Try again.",
            )
        })?;
    let now = Instant::now();
    let (mut dialog, mut keyboard) =
        (Dialog::new(Place::Inbox, terminal.window().into(), now), Keyboard::new(now));
    dialog.set_waiting(Question::about_each(items, &[], &whose.1), now);
    let ((tell_reader, told), reading, readers_news) =
        (mpsc::channel(), invocation.another(), news.clone());
    std::thread::spawn(move || keep_reading(reading, whose, &told, &readers_news));
    let (mut decided, mut sent, mut seen, mut is_over) = (Vec::new(), 0, 0, false);
    terminal.hold();
    terminal.send(ENTER);
    // A decision can bring the next question about, so the list is read once more after the last one.
    while !is_over && !terminal.is_gone() && (dialog.has_questions() || seen < sent) {
        let now = Instant::now();
        if !dialog.is_open() && dialog.has_questions() {
            terminal.send(dialog.open(now));
        }
        terminal.send(dialog.draw().unwrap_or_default());
        terminal.flush(Some(Duration::ZERO));
        await_any(&[mailbox.interest(), terminal.interest(true)], Some(TICK));
        let ((signals, messages), now) = (mailbox.take(), Instant::now());
        is_over = signals.iter().any(|it| ![SIGWINCH, SIGCONT].contains(it));
        if !signals.is_empty() || !terminal.is_held() {
            terminal.hold();
            dialog.resize(terminal.window().into());
        }
        for message in messages {
            match message {
                News::Waiting(Ok(questions), after) => {
                    dialog.set_waiting(questions, now);
                    seen = after;
                }
                // The caller reads the list again, and so meets the same error.
                News::Waiting(Err(_), _) => is_over = true,
                News::Decided(result) => {
                    dialog.take_result(&result, now);
                    decided.push(result);
                    let _ = tell_reader.send(());
                }
            }
        }
        let mut decisions = Vec::<Decision>::new();
        for (input, _) in keyboard.read(&terminal.read(), now) {
            match dialog.take_input(&input, now) {
                Some(Effect::Decide(decision)) => decisions.push(decision),
                Some(Effect::Quit) => is_over = true,
                Some(Effect::Suspend) => {
                    dialog.close();
                    terminal.send(LEAVE);
                    terminal.give_back();
                    let _ = kill_current_process_group(Signal::TSTP);
                    terminal.hold();
                    terminal.send(ENTER);
                }
                Some(Effect::PassOn | Effect::Look) | None => {}
            }
        }
        decisions.extend(dialog.tick(now, terminal.unsent_bytes() > 0).filter(|_| !is_over));
        for decision in decisions {
            let news = news.clone();
            sent += decision.questions.len();
            decision.send_off(invocation, move |result| _ = news.send(News::Decided(result)));
        }
    }
    terminal.send(LEAVE);
    terminal.drop_input();
    terminal.give_back();
    // Decisions that are on their way are seen through, unless a signal says not to wait.
    while decided.len() < sent {
        await_any(&[mailbox.interest()], None);
        let (signals, messages) = mailbox.take();
        decided.extend(
            messages
                .into_iter()
                .filter_map(|it| if let News::Decided(result) = it { Some(result) } else { None }),
        );
        if signals.iter().any(|it| ![SIGWINCH, SIGCONT].contains(it)) {
            break;
        }
    }
    mailbox.release_signals();
    Ok(decided)
}
