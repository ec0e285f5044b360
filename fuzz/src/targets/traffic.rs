//! What a confined agent's programs send to the proxy and the gateway, and what servers answer.
#![allow(dead_code, reason = "the readers' own crates use the rest of them")]

#[path = "../../../adapters/src/mcp/event_stream.rs"]
mod event_stream;
#[path = "../../../adapters/src/http/git.rs"]
mod git;
#[path = "../../../adapters/src/http/graphql.rs"]
mod graphql;
#[path = "../../../cell/src/proxy/request.rs"]
mod request;

use checkrein_events::event::Outcome;
use event_stream::EventStream;
use git::Push;
use request::Request;

/// A push, and then the server's report or its list of refs.
pub const GIT: &[&str] = &[
    "00821111111111111111111111111111111111111111 2222222222222222222222222222222222222222 refs/heads/main\0 side-band-64k push-options\n\
     0000000askipci0000000eunpack ok\n0017ok refs/heads/main\n0000",
    "001f# service=git-receive-pack\n0000003d2222222222222222222222222222222222222222 refs/heads/main\n0000",
];
pub const GRAPHQL: &[&str] = &[
    r#"{"query": "query Q($n: Int = 1) { a(b: \"}\", c: \"\"\"{\"\"\") { ...F } } # {\nfragment F on T { d }", "variables": {}}"#,
    r#"{"query": "mutation { x: createIssue(input: {title: \"a\"}) { id } }", "operationName": null}"#,
];
pub const EVENTS: &[&str] = &[
    ": ping\n\nevent: message\r\nid: 1\r\ndata: {\"id\": 1,\r\ndata: \"result\": {}}\r\n\r\ndata:{",
];
pub const PROXY: &[&str] = &[
    "CONNECT example.org:443 HTTP/1.1\r\nHost: example.org\r\n\r\nearly",
    "POST http://me@[2001:db8::1]:8080/a?b#c HTTP/1.1\r\nHost: other\r\nUpgrade: websocket\r\nProxy-Authorization: x\r\n\r\n",
];

pub fn git(bytes: &[u8]) {
    let known = Push::read(GIT[0].as_bytes()).expect("the seed is a push");
    let _ = (known.outcome(bytes), known.finding(bytes));
    let Some(push) = Push::read(bytes) else { return };
    let _ = (push.describe(), push.outcome(bytes), push.finding(bytes));
    let refusal = push.report(bytes, false, "refused");
    assert!(
        push.refs.is_empty() || push.outcome(&refusal).0 != Outcome::Succeeded,
        "a refusal reads as a success"
    );
}

/// No text may hide a mutation that comes before it, or one on the line after a comment that holds it.
pub fn graphql(text: &str) {
    let _ = graphql::mutations(text);
    let comment = text.replace(['\n', '\r'], " ");
    for query in [
        format!("mutation {{ effect }} {text}"),
        format!("{{ a }} #{comment}\nmutation {{ effect }}"),
    ] {
        let found = graphql::mutations(&serde_json::json!({"query": query}).to_string());
        assert!(found.is_none_or(|names| !names.is_empty()), "it was taken for a query");
    }
}

/// What is passed on must name the host that was judged, and no other. Nothing is connected to.
pub fn proxy(bytes: &[u8]) {
    let Ok(Some(request)) = Request::parse(bytes) else { return };
    if request.is_plain() {
        let passed = request.first_bytes(Some(""));
        // The lines that the proxy adds can take it over the limit on headers.
        let Ok(again) = Request::parse(&passed) else { return };
        assert_eq!(again.map(|it| it.to), Some(request.to));
    }
}

/// Where the network happens to cut a stream must not change the events that are read from it.
pub fn events(bytes: &[u8]) {
    let in_pieces_of = |size: usize| {
        let (mut stream, mut events) = (EventStream::new(256), Vec::new());
        let is_whole = bytes
            .chunks(size)
            .all(|piece| stream.read(piece).all(|data| data.map(|data| events.push(data)).is_ok()));
        (events, is_whole)
    };
    assert_eq!(in_pieces_of(1), in_pieces_of(usize::MAX));
}
