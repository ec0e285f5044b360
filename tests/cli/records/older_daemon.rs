//! Just after an upgrade, the daemon that is running is older than the program that talks to it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;

use checkrein::Client;
use checkrein::api::{ListRefusals, ShowPolicy};
use checkrein::events::{Name, SessionId};
use serde_json::{Value, json};

/// Answers one connection as 0.1.0 does.
fn serve_one(listener: &UnixListener) {
    let (mut stream, _) = listener.accept().unwrap();
    let lines = BufReader::new(stream.try_clone().unwrap()).lines();
    let mut lines = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let error = |code, message| json!({"error": {"kind": "input", "code": code, "message": message, "hint": "", "field": null}});
    if lines.next().unwrap().get("session").is_some() {
        let refusal = error("bad_request", "the request is malformed: unknown field `session`");
        return writeln!(stream, "{refusal}").unwrap();
    }
    for request in lines {
        let answer = match request["call"] == "policy" {
            true => json!({"reply": null}),
            false => error("unknown_call", "unknown call"),
        };
        writeln!(stream, "{answer}").unwrap();
    }
}

#[test]
fn a_call_is_made_without_its_session_and_a_new_call_says_that_the_daemon_is_older() {
    let scratch = tempfile::tempdir().unwrap();
    let socket = scratch.path().join("old.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    let daemon = std::thread::spawn(move || (0..2).for_each(|_| serve_one(&listener)));

    let (agent, session): (Name, _) = ("coder".parse().unwrap(), Some(SessionId([1; 16])));
    let mut client =
        Client::connect_in_session(&socket, agent.clone(), session, &Default::default()).unwrap();
    assert!(client.call(&ShowPolicy { agent }).unwrap().is_none());
    let error = client.call(&ListRefusals::default()).unwrap_err();
    assert!(error.message.contains("older") && error.hint.contains("checkrein down"), "{error:?}");
    drop(client);
    daemon.join().unwrap();
}
