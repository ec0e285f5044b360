//! Tasks between two owners' agents.

mod decisions;
mod file;
mod messages;
mod owners;
mod party;
mod reads;

use checkrein_events::Result;
use checkrein_events::event::MessageKind;

use super::Exit;
use super::args::TaskCommand;
use super::invocation::Invocation;
use party::Party;

pub(super) fn task(invocation: &mut Invocation, command: TaskCommand) -> Result<Exit> {
    use TaskCommand as Is;
    let party = &mut Party::new(invocation);
    match command {
        Is::Bind { agent, public_key } => owners::bind(party.invocation, agent, public_key),
        Is::Owners => owners::list(party.invocation),
        Is::Create { file } => messages::create(party, &file),
        Is::List(filter) => reads::list(party, filter),
        Is::Show { task } => reads::show(party, task),
        Is::Inbox { after } => reads::inbox(party.invocation, after),
        Is::Approve { task, digest } => decisions::decide(party, task, Some(digest), true),
        Is::Reject { task, digest } => decisions::decide(party, task, digest, false),
        Is::Accept { task, digest } => decisions::accept(party, task, digest),
        Is::Cancel { task } => decisions::cancel(party, task),
        Is::Settle { task, outcome, note } => decisions::settle(party, task, outcome, note),
        Is::Request { task, key } => messages::request(party, task, key.key),
        Is::Answer { words, question } => messages::answer(party, words, question),
        Is::Question(words) => messages::tell(party, MessageKind::Question, words),
        Is::Progress(words) => messages::tell(party, MessageKind::Progress, words),
        Is::Fail(words) => messages::tell(party, MessageKind::Failure, words),
        Is::Result { words, evidence } => messages::result(party, words, &evidence),
        Is::Send { file } => messages::send(party, &file),
    }
}
