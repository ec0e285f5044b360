//! What an enrolment says, and which receipts can certify a capability.

use std::path::Path;

use checkrein_adapters::{Profile, Settings};
use checkrein_events::event::{AccountEnrolled, CapabilityCertified, CredentialReference, Outcome};
use checkrein_events::{Error, Hash, Name, Result};
use checkrein_projections::view::{AccountView, ReceiptView, word};

use crate::input::at_most;
use crate::limits::NOTE_BYTES_MAX;

pub(crate) fn enrolment(
    account: Name,
    profile: &Profile,
    settings: Settings,
    credentials: Option<CredentialReference>,
) -> AccountEnrolled {
    let (holds_login, needs_pilot) = (profile.holds_login, profile.needs_pilot);
    AccountEnrolled {
        account,
        adapter: profile.name.clone(),
        settings,
        credentials,
        holds_login,
        needs_pilot,
    }
}

/// The name under which a directory is enrolled: its last part for people, and a hash to keep it apart.
pub(crate) fn name_for_directory(directory: &str) -> Result<Name> {
    let last = Path::new(directory).file_name().unwrap_or_default().to_string_lossy();
    let words: Vec<&str> =
        last.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let stem = if words.is_empty() { "dir".to_owned() } else { words.join("-") };
    format!("{stem:.24}-{:.8}", Hash::of("checkrein directory 1", &[directory.as_bytes()])).parse()
}

pub(super) fn check_needs_pilot(account: &AccountView) -> Result<()> {
    if account.certified.is_some() {
        return Ok(());
    }
    let message =
        format!("{} is on the {} adapter, which needs no pilot", account.account, account.adapter);
    Err(Error::input("no_pilot_needed", message, "Missions can use it as it is."))
}

/// The certificate that `receipt` earns, if it shows `capability` working on `account` in a pilot.
pub(super) fn certificate(
    account: Name,
    capability: Name,
    receipt: ReceiptView,
    is_pilot: bool,
) -> Result<CapabilityCertified> {
    let flaw = if receipt.account != account {
        format!("it is from {}", receipt.account)
    } else if receipt.request.action != capability {
        format!("it used `{}`", receipt.request.action)
    } else if receipt.outcome != Outcome::Succeeded {
        format!("its outcome is {}", word(&receipt.outcome))
    } else if receipt.erased {
        "it was erased".into()
    } else if receipt.result.is_some_and(|result| result["simulated"] == true) {
        "it is of a simulated run".into()
    } else if !is_pilot {
        "its mission was not a pilot".into()
    } else {
        return Ok(CapabilityCertified {
            account,
            capability,
            mission: receipt.mission,
            turn: receipt.turn,
        });
    };
    Err(Error::refused(
        "not_a_pilot_receipt",
        format!("receipt {} cannot certify `{capability}`: {flaw}", receipt.receipt.short()),
        format!(
            "Run `{capability}` on {account} in a mission with `pilot = true`, and give that receipt."
        ),
    ))
}

/// An account that holds a login may have only one controller, and only an operator can know that the last has stopped.
pub(crate) fn check_handoff(
    account: &AccountView,
    previous_controller_stopped: bool,
) -> Result<()> {
    if account.connected.is_none() || previous_controller_stopped {
        return Ok(());
    }
    Err(Error::refused(
        "handoff_unconfirmed",
        format!("{} may still be under another controller", account.account),
        "Stop whatever controls it now, then pass --previous-controller-stopped.",
    ))
}

pub(crate) fn check_note(note: &str) -> Result<()> {
    at_most("bytes in the note", note.len(), NOTE_BYTES_MAX)?;
    if note.trim().is_empty() {
        return Err(Error::input(
            "empty_note",
            "the note is empty",
            "Say how you found out what happened.",
        ));
    }
    Ok(())
}
