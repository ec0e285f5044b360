//! The thread that stands between the person's terminal and the agent's, and puts the agent's questions.
//!
//! It never waits for the daemon or for either terminal. The main thread is the warden, and never waits for this one
//! while a stop is under way.

use std::io;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use checkrein_adapters::OwnTerminal;
use rustix::process::Signal;
use signal_hook::consts::{SIGCONT, SIGINT, SIGQUIT, SIGWINCH};

use super::pipes::{self, Valve};
use super::pty::Pty;
use super::screen::AgentScreen;
use super::watch::Watch;
use crate::cli::asking::{
    Decided, Decision, Dialog, Effect, Input, Keyboard, Mailbox, Place, Question, Questions,
    Sender, TICK, Terminal, await_any,
};
use crate::cli::invocation::Invocation;
use crate::render::Reader;

/// Once this much waits for a terminal, nothing more is read for it.
const BACKLOG_BYTES_MAX: usize = 64 << 10;
/// The agent can print this much during a question. It then blocks until the question is over.
const HELD_BYTES_MAX: usize = 16 << 20;
/// A shell says nothing when it brings a running job to the foreground.
const BACKGROUND_TICK: Duration = Duration::from_millis(200);
/// How long a question stays away after Ctrl-Z, for the agent to put its screen back and suspend itself.
const TIME_TO_SUSPEND: Duration = Duration::from_secs(2);

/// After a stop, a pipe that nobody reads keeps the launcher for no longer than this.
const PIPE_PATIENCE: Duration = Duration::from_secs(1);

enum Message {
    Waiting(Questions),
    Decided(Decided),
    /// Take the terminal or give it back, and then drop the sender.
    Hold(bool, mpsc::Sender<()>),
    /// None of the agent's processes is left.
    Finish {
        was_killed: bool,
    },
}

/// The main thread's handle on the relay.
pub(super) struct Relay {
    messages: Sender<Message>,
    thread: JoinHandle<()>,
    pipes: Vec<JoinHandle<()>>,
}

/// Why a question that waits is off the screen.
#[derive(Clone, Copy, PartialEq)]
enum Aside {
    Not,
    UntilKey,
    Until(Instant),
}

struct Relaying {
    terminal: Terminal,
    pty: Pty,
    screen: AgentScreen,
    keyboard: Keyboard,
    dialog: Dialog,
    /// Input goes through the dialog. This changes only between sequences, so that none is cut in two.
    filters_input: bool,
    /// What the agent has printed since a question covered its screen, if one does.
    held: Option<Vec<u8>>,
    valve: Arc<Valve>,
    aside: Aside,
    is_suspended: bool,
    operator: Option<Invocation>,
    messages: Sender<Message>,
}

impl Relay {
    /// Takes the terminal, and gives `command` another. Only an `operator` can answer.
    pub fn start(
        mut terminal: Terminal,
        command: &mut Command,
        watch: Watch,
        operator: Option<Invocation>,
    ) -> io::Result<(Self, OwnTerminal)> {
        let (messages, mailbox) = Mailbox::catching(&[SIGWINCH, SIGCONT, SIGINT, SIGQUIT])?;
        let ((pty, own), valve) = (Pty::open(&terminal, command)?, Arc::default());
        let pipes = pipes::fit(&valve, command)?;
        terminal.hold();
        let (size, now) = (terminal.window().into(), Instant::now());
        let reader =
            Reader { agent: operator.is_none().then(|| watch.sessions.agent.clone()), key: None };
        let relaying = Relaying {
            terminal,
            pty,
            screen: AgentScreen::new(size),
            keyboard: Keyboard::new(now),
            dialog: Dialog::new(Place::Launch, size, now),
            filters_input: false,
            held: None,
            valve,
            aside: Aside::Not,
            is_suspended: false,
            operator,
            messages: messages.clone(),
        };
        let thread = std::thread::Builder::new()
            .name("relay".into())
            .spawn(move || relaying.run(&mailbox))?;
        let (news, mut known) = (messages.clone(), Questions::new());
        watch.start(move |items| {
            known = Question::about_each(items, &known, &reader);
            news.send(Message::Waiting(known.clone()))
        });
        Ok((Self { messages, thread, pipes }, own))
    }

    /// Returns once the terminal has been given back, or taken again.
    pub fn hold(&self, holds: bool) {
        let (done, until_done) = mpsc::channel();
        self.messages.send(Message::Hold(holds, done));
        let _ = until_done.recv();
    }

    /// Has the terminal put back, without waiting for that.
    pub fn finish(&self, was_killed: bool) {
        self.messages.send(Message::Finish { was_killed });
    }

    /// Waits until all of the agent's output has been passed on.
    pub fn join(self, was_stopped: bool) {
        let _ = self.thread.join();
        if !was_stopped {
            return self.pipes.into_iter().for_each(|thread| drop(thread.join()));
        }
        let until = Instant::now() + PIPE_PATIENCE;
        while !self.pipes.iter().all(JoinHandle::is_finished) && Instant::now() < until {
            std::thread::sleep(TICK);
        }
    }
}

impl Relaying {
    fn run(mut self, mailbox: &Mailbox<Message>) {
        loop {
            let wants_keys = self.pty.untyped_bytes() < BACKLOG_BYTES_MAX || self.held.is_some();
            let wants_output = match &self.held {
                Some(held) => held.len() < HELD_BYTES_MAX,
                None => self.terminal.unsent_bytes() < BACKLOG_BYTES_MAX,
            };
            let is_busy =
                self.filters_input || self.dialog.has_questions() || !self.keyboard.is_at_rest();
            let timeout = if self.terminal.is_held() {
                is_busy.then_some(TICK)
            } else {
                Some(BACKGROUND_TICK)
            };
            await_any(
                &[
                    mailbox.interest(),
                    self.terminal.interest(wants_keys),
                    self.pty.interest(wants_output),
                ],
                timeout,
            );
            let ((signals, messages), now) = (mailbox.take(), Instant::now());
            self.take_signals(&signals);
            for message in messages {
                match message {
                    Message::Waiting(questions) => self.dialog.set_waiting(questions, now),
                    Message::Decided(decided) => self.dialog.take_result(&decided, now),
                    Message::Hold(holds, _done) => self.hold(holds),
                    Message::Finish { was_killed } => return self.finish(was_killed),
                }
            }
            if wants_keys {
                self.take_input(now);
            }
            if wants_output {
                self.take_output();
            }
            self.ask(now);
            self.pty.flush();
            self.terminal.flush(Some(Duration::ZERO));
        }
    }

    fn take_signals(&mut self, signals: &[i32]) {
        // One that is sent to the launcher's group would have reached an agent that shared it.
        for signal in
            [Signal::INT, Signal::QUIT].into_iter().filter(|it| signals.contains(&it.as_raw()))
        {
            self.pty.signal_foreground(signal);
        }
        if !self.is_suspended && (signals.contains(&SIGCONT) || !self.terminal.is_held()) {
            self.hold(true);
        } else if signals.contains(&SIGWINCH) {
            self.follow_size();
        }
    }

    /// The agent learns of a new size only after a question, since it may ask the terminal something and need a quick reply.
    fn follow_size(&mut self) {
        let window = self.terminal.window();
        self.dialog.resize(window.into());
        if self.held.is_none() {
            self.screen.resize(window.into());
            self.pty.resize(window);
        }
    }

    fn hold(&mut self, holds: bool) {
        self.is_suspended = !holds;
        if holds {
            self.terminal.hold();
            self.follow_size();
        } else {
            self.show_all_output();
            self.terminal.give_back();
        }
    }

    fn show_all_output(&mut self) {
        self.uncover();
        // The agent's children may still be printing.
        while self.terminal.unsent_bytes() < 2 * HELD_BYTES_MAX && self.take_output() {}
    }

    fn finish(mut self, was_killed: bool) {
        if self.held.is_some() || was_killed {
            // These keys were meant for a question or for the agent, and not for the shell.
            self.terminal.drop_input();
        }
        self.show_all_output();
        let undo = self.screen.undo();
        self.terminal.send(undo + if was_killed { "\x1b[0m\r\n" } else { "" });
        self.terminal.give_back();
        self.terminal.flush(None);
    }

    /// False if there was none.
    fn take_output(&mut self) -> bool {
        let output = self.pty.read();
        match &mut self.held {
            Some(held) => held.extend(&output),
            None => self.terminal.send(self.screen.follow(&output)),
        }
        !output.is_empty()
    }

    fn take_input(&mut self, now: Instant) {
        let bytes = self.terminal.read();
        if !self.filters_input {
            self.pty.type_in(&bytes);
        }
        for (input, bytes) in self.keyboard.read(&bytes, now) {
            if self.aside == Aside::UntilKey && matches!(input, Input::Key(_)) {
                self.aside = Aside::Not;
                continue;
            }
            // A closed dialog sees input too, to know whether the person is typing.
            match self.dialog.take_input(&input, now).filter(|_| self.filters_input) {
                None => {}
                Some(Effect::PassOn) => self.pty.type_in(&bytes),
                Some(Effect::Decide(decision)) => self.send_off(decision),
                Some(Effect::Look) => self.put_aside(Aside::UntilKey),
                Some(Effect::Suspend) => {
                    self.put_aside(Aside::Until(now + TIME_TO_SUSPEND));
                    self.pty.type_in(b"\x1a");
                }
                Some(Effect::Quit) => {
                    let rejection = self.dialog.reject_all("the operator pressed Ctrl-C");
                    self.uncover();
                    self.pty.type_in(b"\x03");
                    self.pty.flush();
                    self.send_off(rejection);
                }
            }
        }
    }

    fn send_off(&self, decision: Decision) {
        let messages = self.messages.clone();
        if let Some(operator) = &self.operator {
            decision
                .send_off(operator, move |decided| _ = messages.send(Message::Decided(decided)));
        }
    }

    fn put_aside(&mut self, aside: Aside) {
        self.aside = aside;
        self.uncover();
    }

    /// Brings a question on, keeps it drawn, or takes it away.
    fn ask(&mut self, now: Instant) {
        if let Some(decision) = self.dialog.tick(now, self.terminal.unsent_bytes() > 0) {
            self.send_off(decision);
        }
        if !self.dialog.has_questions() || matches!(self.aside, Aside::Until(time) if now >= time) {
            self.aside = Aside::Not;
        }
        if !self.dialog.is_open() || !self.terminal.is_held() {
            self.uncover();
        }
        let is_due =
            self.dialog.has_questions() && self.aside == Aside::Not && !self.dialog.is_typing(now);
        if is_due && self.held.is_none() && self.terminal.is_held() && self.keyboard.is_at_rest() {
            self.held = Some(Vec::new());
            self.valve.set_shut(true);
            // The bell is for a person who is looking at another window.
            self.terminal.send(self.screen.cover() + "\x07" + &self.dialog.open(now));
        }
        self.terminal.send(self.dialog.draw().unwrap_or_default());
        if self.keyboard.is_at_rest() {
            self.filters_input = self.dialog.wants_input(now) || self.aside == Aside::UntilKey;
        }
    }

    fn uncover(&mut self) {
        self.dialog.close();
        if let Some(held) = self.held.take() {
            self.terminal.send(self.screen.uncover());
            self.terminal.send(self.screen.follow(&held));
            self.valve.set_shut(false);
            self.follow_size();
        }
    }
}

impl Drop for Relaying {
    /// After a panic, the threads that wait at the valve must still end.
    fn drop(&mut self) {
        self.valve.set_shut(false);
    }
}
