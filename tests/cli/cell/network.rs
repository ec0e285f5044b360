//! A cell's proxy. Every server is the test's own, in a network that has only loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::{confined, only_session, sign, summary};
use crate::harness::{Invocation, Json, Scene, as_ordinary_user, eventually};

/// Answers each request with "served". It also acts as a proxy, at whose far end is itself.
pub struct Server {
    pub port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn start() -> Self {
        let (listener, heads) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
        let server =
            Self { port: listener.local_addr().unwrap().port(), heads: Arc::clone(&heads) };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let mut is_tunnel = true;
                while is_tunnel {
                    let head =
                        Vec::from_iter(lines.by_ref().take_while(|it| !it.is_empty())).join("\n");
                    is_tunnel = head.starts_with("CONNECT");
                    heads.lock().unwrap().push(head);
                    let rest = if is_tunnel { "\r\n" } else { "Content-Length: 7\r\n\r\nserved\n" };
                    let _ = write!(&stream, "HTTP/1.1 200 OK\r\n{rest}");
                }
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }

    /// Makes it the user's own proxy.
    fn before(&self, launch: Invocation) -> Invocation {
        launch.env("HTTPS_PROXY", format!("http://ada:p%40ss@127.0.0.1:{}", self.port))
    }
}

#[test]
fn a_registry_is_tunnelled_through_the_users_own_proxy_and_any_other_host_is_a_question() {
    as_ordinary_user(|| {
        let (scene, upstream) = (Scene::new(), Server::start());
        let script =
            "curl -sp http://pypi.org/simple; curl -s http://docs.example/a; env | grep -c ada:";
        let ran = upstream.before(confined(&scene, script)).run().exits(1);
        ran.says(&[
            "served\nCheckrein: this connection is pending",
            "\n0\n",
            r#"to allow it: { decision = "allow", host = "docs.example" }"#,
        ]);
        let requests = upstream.requests();
        assert_eq!(
            requests[0],
            "CONNECT pypi.org:80 HTTP/1.1\nHost: pypi.org:80\nProxy-Authorization: Basic YWRhOnBAc3M="
        );
        assert!(requests.len() == 2 && requests[1].starts_with("GET /simple "), "{requests:?}");

        let calls = scene.cli("calls --json").json();
        assert_eq!(calls.each("tool"), ["cell.connect"; 2]);
        assert_eq!(
            (&calls[0]["request"]["arguments"], calls[0].text("outcome")),
            (&json!({"host": "pypi.org", "port": 80}), "succeeded")
        );
        assert_eq!(
            (&summary(&scene)["connections"], &summary(&scene)["pending"]),
            (&json!(2), &json!(1))
        );
        assert_eq!(
            only_session(&scene)["cell"]["upstream"],
            format!("127.0.0.1:{}", upstream.port)
        );
        scene.assert_audits_clean();
    });
}

#[test]
fn a_host_is_asked_about_in_place_and_always_holds_in_the_next_session() {
    as_ordinary_user(|| {
        let (scene, upstream) = (Scene::new(), Server::start());
        let launch = scene
            .interactive("launch")
            .shell("curl -s http://docs.example/a > got; curl -s http://docs.example/b >> got");
        let mut terminal = upstream.before(launch).on_terminal(100);
        terminal.running.await_text("docs.example");
        assert_eq!(upstream.requests().len(), 0);
        terminal.answer("always", "a");
        terminal.wait().exits(0).says(&["2 connections, with 1 question"]);
        assert_eq!(scene.lines("got"), ["served"; 2]);
        assert_eq!(
            upstream.before(confined(&scene, "curl -s http://docs.example/c")).text(),
            "served\n"
        );
        scene.assert_audits_clean();
    });
}

#[test]
fn a_local_port_opens_only_when_a_rule_names_it() {
    as_ordinary_user(|| {
        let (scene, named, other) = (Scene::new(), Server::start(), Server::start());
        let rules =
            format!("[[rules]]\ndecision = 'allow'\nhost = ['*', 'localhost:{}']", named.port);
        sign(&scene, "sh", "", &rules);
        let script = format!(
            "curl -s 127.0.0.1:{}; curl -s --noproxy '' localhost:{}",
            named.port, other.port
        );
        let allowing = format!("host = \"localhost:{}\"", other.port);
        confined(&scene, &script).run().exits(0).says(&[
            "served\n",
            "is denied",
            "on this machine",
            &allowing,
        ]);
        assert_eq!((named.requests().len(), other.requests().len()), (1, 0));
        assert_eq!(scene.cli("calls --json").json().each("state"), ["allowed", "denied"]);
    });
}

#[test]
fn a_dev_server_is_reached_on_its_published_port_and_on_no_other() {
    as_ordinary_user(|| {
        let scene = Scene::new();
        sign(&scene, "sh", "publish = [3000]", "");
        scene.write("index.html", "inside");
        let script = "for port in 3001 3000; do
            python3 -m http.server $port --bind 127.0.0.1 & until curl -so /dev/null localhost:$port; do sleep 0.05; done
            done; echo up >> ready; wait";
        let _launched = confined(&scene, script).spawn();
        scene.await_lines("ready", 1);
        let get =
            |port| scene.program("curl").args(["-s", &format!("127.0.0.1:{port}")]).run().text();
        assert_eq!([get(3000), get(3001)], ["inside", ""]);
        confined(&scene, "true").run().exits(5).says(&["port 3000 cannot be published"]);
        scene.cli("stop --all").text();
        eventually("the port to close", || TcpListener::bind("127.0.0.1:3000").is_ok());
    });
}

#[test]
fn a_clients_chores_are_no_question_until_it_has_made_a_tool_call() {
    as_ordinary_user(|| {
        let scene = Scene::new();
        let script = r#"#!/bin/sh
            case $1 in -*) exit; esac
            curl -s https://api.github.com
            echo '{"hook_event_name": "PreToolUse", "tool_name": "bash", "tool_input": {"command": "ls"}}' | "$BINARY" hook opencode
            curl -s https://api.github.com; true"#;
        scene.write("../opencode", script);
        super::outside(&scene, "chmod +x ../opencode");
        scene
            .cli("launch --wait 0s -- ../opencode acp")
            .env("BINARY", crate::harness::BINARY)
            .text();
        let calls = scene.cli("calls --json").json();
        assert_eq!(calls.each("tool"), ["bash", "cell.connect"]);
    });
}
