//! The line editor, with its keys, its menu and its prompt.

use std::borrow::Cow;
use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use checkrein_events::Result;
use reedline::{
    Color, ColumnarMenu, Emacs, Highlighter, KeyCode, KeyModifiers, MenuBuilder, Prompt,
    PromptEditMode, PromptHistorySearch, PromptHistorySearchStatus, Reedline, ReedlineEvent,
    ReedlineMenu, Signal, StyledText, default_emacs_keybindings,
};

use super::background::BackgroundClient;
use super::completion::Completion;
use super::history::History;
use super::line;
use super::notices::Notices;
use crate::cli::invocation::Invocation;
use crate::render::note;

const MENU: &str = "completions";
/// How soon an idle editor shows what the daemon has answered.
const POLL: Duration = Duration::from_millis(40);

pub(super) enum Typed {
    Text(String),
    End,
    Terminated,
}

pub(super) struct Editor {
    /// `None` where the terminal can only take whole lines.
    reedline: Option<Reedline>,
    label: Label,
    history: History,
    background: BackgroundClient,
    /// Tells [`Notices`] that a command has run.
    outdated: Arc<AtomicBool>,
    terminated: Arc<AtomicBool>,
}

impl Editor {
    pub fn new(invocation: &Invocation, terminated: &Arc<AtomicBool>) -> Result<Self> {
        let own_home =
            invocation.operator_home("shell").ok().filter(|home| home.key_file().exists());
        // As in the task commands, whoever has a key and names another home's socket is an owner there.
        let visitor = own_home.filter(|home| {
            invocation.socket().is_ok_and(|socket| home.operator_socket() != socket)
        });
        let key = visitor.and_then(|home| home.operator_key().ok());
        let background = BackgroundClient::new(
            if key.is_some() {
                invocation.endpoint()?.into_owner()
            } else {
                invocation.endpoint()?
            },
            key,
        );
        // An agent must not read the operator's lines, nor leave one there to be recalled.
        let history = History::open(invocation.operator_home("shell").ok());
        let outdated = Arc::<AtomicBool>::default();
        let colour =
            anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        let mut reedline = with_menu(Reedline::create())
            .with_history(Box::new(history.recalled()))
            .with_history_exclusion_prefix(Some(" ".into()))
            .with_highlighter(Box::new(Unstyled))
            .with_ansi_colors(colour)
            .use_bracketed_paste(true)
            .with_poll_interval(POLL)
            .with_break_signal(Arc::clone(terminated));
        if invocation.agent.is_none() {
            let notices = Notices::new(background.clone(), Arc::clone(&outdated), colour);
            reedline = reedline.with_external_printer(notices);
        }
        let capable = std::io::stdout().is_terminal()
            && std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let label = invocation
            .agent
            .as_ref()
            .map_or("checkrein".into(), |agent| format!("checkrein ({agent})"));
        Ok(Self {
            reedline: capable.then_some(reedline),
            label: Label(label),
            history,
            background,
            outdated,
            terminated: Arc::clone(terminated),
        })
    }

    /// `reviewed` are the ids whose digests may be completed.
    pub fn read(&mut self, reviewed: &[String]) -> Result<Typed> {
        let Some(reedline) = self.reedline.take() else { return self.read_plainly() };
        self.outdated.store(true, Ordering::Relaxed);
        let completion = Completion::new(self.background.clone(), reviewed.to_vec());
        let reedline = self.reedline.insert(reedline.with_completer(Box::new(completion)));
        match reedline.read_line(&self.label) {
            Ok(Signal::Success(text)) => {
                self.history.keep(&text);
                Ok(Typed::Text(text))
            }
            Ok(Signal::CtrlD) => Ok(Typed::End),
            Ok(Signal::ExternalBreak(_)) => Ok(Typed::Terminated),
            Ok(_) => Ok(Typed::Text(String::new())),
            Err(error) => {
                note(&format!("Editing, completion and notices are off on this terminal: {error}"));
                self.reedline = None;
                self.read_plainly()
            }
        }
    }

    fn read_plainly(&self) -> Result<Typed> {
        // There are no terminal modes to put back now, and nothing to look at the flag during a read.
        let always = Arc::new(AtomicBool::new(true));
        let ending =
            signal_hook::flag::register_conditional_default(signal_hook::consts::SIGTERM, always);
        if self.terminated.load(Ordering::Relaxed) {
            return Ok(Typed::Terminated);
        }
        let _ = write!(std::io::stderr(), "{}> ", self.label.0);
        let text = line::read(&mut std::io::stdin().lock());
        let _ = ending.map(signal_hook::low_level::unregister);
        Ok(text?.map_or(Typed::End, Typed::Text))
    }
}

fn with_menu(reedline: Reedline) -> Reedline {
    let mut keys = default_emacs_keybindings();
    let open_or_next = vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext];
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, ReedlineEvent::UntilFound(open_or_next));
    keys.add_binding(KeyModifiers::SHIFT, KeyCode::BackTab, ReedlineEvent::MenuPrevious);
    // The menu closes at the end of its word, so that Enter then runs the line.
    let menu =
        ColumnarMenu::default().with_name(MENU).with_marker("> ").with_word_chars("-_./=:,@+%");
    reedline
        .with_edit_mode(Box::new(Emacs::new(keys)))
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
        .with_quick_completions(true)
        .with_partial_completions(true)
}

/// reedline's own highlighter paints the line white, which a light terminal does not show.
struct Unstyled;

impl Highlighter for Unstyled {
    fn highlight(&self, line: &str, _: usize) -> StyledText {
        StyledText { buffer: vec![(Default::default(), line.into())] }
    }
}

struct Label(String);

impl Prompt for Label {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        Cow::from(&self.0)
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "> ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "> ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        let verb = match search.status {
            PromptHistorySearchStatus::Passing => "search",
            PromptHistorySearchStatus::Failing => "not found",
        };
        format!(" ({verb}: {})> ", search.term).into()
    }

    fn get_prompt_color(&self) -> Color {
        Color::Cyan
    }
}
