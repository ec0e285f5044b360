//! Unmodified programs in a cell, reaching a host through its account.

use super::*;
use crate::harness::clients::{Client, Scripted, Step};
use crate::harness::{Invocation, as_ordinary_user, with_loopback_only};

const WRITES: &str = "method path headers body body_file push";

fn confined(scene: &Scene, wait: &str, script: &str) -> Invocation {
    scene
        .cli(&format!(
            "launch --agent coder --preset confined --wait {wait} --summary ../summary.json"
        ))
        .shell(script)
}

fn summary(scene: &Scene) -> Value {
    serde_json::from_slice(&fs::read(scene.work.join("../summary.json")).unwrap()).unwrap()
}

#[test]
fn git_gh_curl_and_npm_work_and_never_see_the_token() {
    // gh takes no port.
    with_loopback_only(|| {
        let scene = Scene::new();
        let remote = Remote::new(&scene);
        let _server = remote.serve_and_link(&scene, 443);
        repository(&scene, "git@site.localhost:site.git");
        scene.write("package.json", r#"{"name": "@me/thing", "version": "1.2.3"}"#);
        let ca = format!("ca={}", remote.folder.join("ca.pem").display());
        let mut link = scene
            .cli("link npm --agent coder --url https://site.localhost/npm --set")
            .args([ca])
            .piped_input()
            .spawn();
        link.write(&format!("{TOKEN}\n"));
        link.wait().exits(0);
        ["site", "npm"].iter().for_each(|account| approve_all(&scene, account, "request", WRITES));
        let script = r#"set -e; unset NO_PROXY no_proxy
            git push -q origin main
            head -c 3000000 /dev/urandom > large; git add large; git commit -qm Large; git push -q origin main
            git clone -q https://site.localhost/site.git /tmp/copy; cmp large /tmp/copy/large; rm large
            curl -si https://site.localhost/v1/me -H 'Authorization: Bearer mine'
            curl -s https://site.localhost/v1/notes -d 'a=b'
            GH_HOST=site.localhost gh api graphql -f query='{ viewer { login } }'
            GH_HOST=site.localhost gh api graphql -f query='mutation { a: createIssue(input: {}) { id } }'
            npm publish --registry https://site.localhost/npm/ --update-notifier=false
            env; cat "$SSL_CERT_FILE" "$NPM_CONFIG_GLOBALCONFIG""#;
        let ran = confined(&scene, "0s", script).run().exits(0).says(&[
            "x-login: Bearer ****",
            "Effects",
            "done: publish @me/thing 1.2.3",
        ]);
        assert!(!ran.to_string().contains(TOKEN) && !ran.to_string().contains("PRIVATE KEY"));

        let commit = |name: &str| {
            scene.program("git").args(["rev-parse", "--short=7", name]).text().trim().to_owned()
        };
        let titles = [
            format!("push main, new at {}, in site.localhost/site.git", commit("main~")),
            format!(
                "push main, {} to {}, in site.localhost/site.git",
                commit("main~"),
                commit("main")
            ),
            "POST site.localhost/v1/notes".into(),
            "mutation createIssue: POST site.localhost/api/graphql".into(),
            "publish @me/thing 1.2.3: PUT site.localhost/npm/@me%2fthing".into(),
        ];
        assert_eq!(summary(&scene)["effects"].each("title"), titles);
        assert_eq!(
            (remote.effects(), &summary(&scene)["outward"], &summary(&scene)["questions"]),
            (5, &json!(5), &json!(0))
        );
        assert!(scene.cli("calls --json").json().each("tool").iter().all(|it| *it == "http.read"));
        assert_eq!(scene.home.join("spool").read_dir().unwrap().count(), 0);
        scene.assert_audits_clean();
        assert_no_token_is_stored(&scene);
    });
}

#[test]
fn a_write_in_any_disguise_waits_and_one_whose_client_leaves_is_withdrawn() {
    let scene = Scene::new();
    let remote = Remote::new(&scene);
    let (_server, port) = remote.serve_and_link(&scene, 0);
    let url = format!("https://localhost:{port}");
    repository(&scene, &format!("{url}/site.git"));
    let script = format!(
        "curl -s {url}/a -H 'X-HTTP-Method-Override: DELETE'; curl -s '{url}/b?_method=delete'; curl -s -X GET {url}/c -d a
        curl -s '{url}/graphql?query=mutation%7Ba%7D'; curl -s {url}/git-upload-pack -d a; git push origin main"
    );
    let said = confined(&scene, "0s", &script)
        .run()
        .exits(1)
        .says(&["[remote rejected] main -> main (Checkrein: this was not sent"])
        .text();
    assert_eq!((said.matches("\"message\"").count(), &summary(&scene)["pending"]), (5, &json!(6)));
    assert!(remote.lines("requests").iter().all(|it| it.contains("info/refs")));
    scene.cli("inbox --reject-all").text();

    let script = format!(
        "curl -s {url}/d -d a & until [ -e leave ]; do sleep 0.05; done; kill $!; sleep 600"
    );
    let (_launch, question) = (confined(&scene, "1m", &script).spawn(), await_question(&scene));
    let page = scene.console_page(&format!("/show?id={}", question["relayed"].text("session")));
    assert!(
        page.contains(question.text("digest")) && !page.contains("Approve and start"),
        "{page}"
    );
    let project = scene.work.display();
    let listed = scene.console_page(&format!("/api/activity?project={project}&outcome=waiting"));
    assert!(listed.contains(question.text("mission")), "{listed}");
    scene.write("leave", "");
    assert_eq!(scene.await_past("proposed", question.text("mission"))["state"], "stopped");
    assert_eq!(remote.effects(), 0);
}

#[test]
fn a_rejection_is_told_once_to_the_retry_of_its_write() {
    let scene = Scene::new();
    let remote = Remote::new(&scene);
    let (_server, port) = remote.serve_and_link(&scene, 0);
    let write = format!("curl -s https://localhost:{port}/v1/notes -d a");
    confined(&scene, "0s", &write).run().says(&["waits for an operator"]);
    let mission = await_question(&scene).text("mission").to_owned();
    assert!(!scene.cli(&format!("review {mission}")).text().contains("checkrein start"));
    scene.cli(&format!("reject {mission} --reason later")).text();
    confined(&scene, "0s", &write).run().says(&["rejected it, saying: later"]);
    confined(&scene, "0s", &write).run().says(&["waits for an operator"]);
    assert_eq!(
        (scene.cli("missions --json").json().each("state"), remote.effects()),
        (vec!["rejected", "proposed"], 0)
    );
    scene.assert_audits_clean();
}

#[test]
fn a_revocation_or_a_rule_that_denies_the_host_closes_it() {
    let scene = Scene::new();
    let remote = Remote::new(&scene);
    let (_server, port) = remote.serve_and_link(&scene, 0);
    let read = format!("curl -s https://localhost:{port}/v1/me");
    let launch =
        confined(&scene, "0s", &format!("{read}; until [ -e on ]; do sleep 0.05; done; {read}"))
            .spawn();
    launch.await_text("login");
    scene.cli(&format!("revoke {}", scene.cli("grants --json").json()[0].text("grant"))).text();
    scene.write("on", "");
    launch.wait().says(&["no live grant"]);
    let session = scene.cli("sessions --json").json();
    let page = scene.console_page(&format!("/show?id={}", session[0].text("session")));
    assert!(
        page.contains(&format!("<code>https://localhost:{port}")) && page.contains("gateway-site"),
        "{page}"
    );

    scene
        .cli(&format!("link site --agent coder --url https://localhost:{port}"))
        .run()
        .exits(0)
        .says(&["already had"]);
    crate::cell::sign(
        &scene,
        "coder",
        "",
        &format!("[[rules]]\ndecision = 'deny'\nhost = 'localhost:{port}'"),
    );
    assert!(!confined(&scene, "0s", &read).run().text().contains("login"));
    assert_eq!(remote.lines("requests").len(), 1);
}

#[test]
fn one_effect_is_one_question_with_the_users_own_server_and_no_edit_to_their_settings() {
    as_ordinary_user(|| {
        let scene = Scene::new();
        let remote = Remote::new(&scene);
        let (_server, port) = remote.serve_and_link(&scene, 0);
        repository(&scene, &format!("https://localhost:{port}/site.git"));
        let agent = Scripted::new(&scene, Client::Claude);
        let mail = json!({"command": "python3", "args": ["-B", remote.folder.join("mail.py"), remote.folder], "env": {"MAIL_TOKEN": TOKEN}});
        let (file, settings) = (
            scene.user_home.join(".claude.json"),
            json!({"mcpServers": {"mail": mail}}).to_string(),
        );
        scene.write(&file, &settings);
        agent.script(&[
            Step::Shell("git push origin main; grep MAIL_TOKEN ~/.claude.json"),
            Step::Mcp("mail", "get_token"),
            Step::Mcp("mail", "send"),
        ]);

        let launch = scene.interactive("launch --agent coder --preset confined --proxy-mcp --");
        let mut terminal = agent.run(launch, &[]).on_terminal(100);
        for (effects, words) in ["push main, new at", "call send on mail"].into_iter().enumerate() {
            terminal.running.await_text(words);
            let after = || {
                terminal.running.printed().rsplit(words).next().unwrap().contains("yes, send it")
            };
            eventually("the keys", after);
            assert_eq!(remote.effects(), effects);
            terminal.type_in("y");
        }
        let ran = terminal.wait().exits(0).says(&["2 questions and 2 outward effects"]);
        let results = agent.results().concat();
        assert!(
            results.contains("withheld") && results.contains("it is ") && results.contains("sent"),
            "{results}\n{ran}"
        );
        assert!(!results.contains(TOKEN) && !results.contains("unset"), "{results}");
        assert_eq!((remote.effects(), fs::read_to_string(&file).unwrap()), (2, settings));
    });
}

#[test]
fn codex_and_opencode_reach_an_account_through_the_proxy_and_their_hooks_do_not_ask() {
    with_loopback_only(|| {
        for client in [Client::Codex, Client::OpenCode] {
            let scene = Scene::new();
            let remote = Remote::new(&scene);
            remote.enrol_mail(&scene);
            approve_all(&scene, "mail", "call", "tool arguments");
            let agent = Scripted::new(&scene, client);
            agent.script(&[Step::Mcp("mail", "send")]);
            let ran = agent.run(scene.cli("launch --agent coder --preset guarded --wait 0s --summary ../summary.json --"), &[]).run().exits(0);
            assert_eq!(
                (remote.effects(), &summary(&scene)["questions"]),
                (1, &json!(0)),
                "{:?}\n{ran}",
                agent.results()
            );
            assert_eq!(summary(&scene)["effects"].each("title"), ["call send on mail"]);
        }
    });
}

#[test]
fn only_the_same_request_collects_an_approval_and_its_session_then_lists_it() {
    let scene = Scene::new();
    let remote = Remote::new(&scene);
    let (_server, port) = remote.serve_and_link(&scene, 0);
    let post = |headers: &str| {
        confined(&scene, "0s", &format!("curl -s https://localhost:{port}/op -d a {headers}"))
            .text()
    };
    post("-H 'If-Match: 1' -H 'X-Request-Id: 1'");
    approve(&scene, &await_question(&scene));
    assert!(post("-H 'If-Match: 2'").contains("waits for an operator"));
    assert!(post("-H 'If-Match: 1' -H 'X-Request-Id: 2'").contains("login"));
    assert_eq!(
        (remote.effects(), summary(&scene)["effects"].each("state")),
        (1, vec!["succeeded"])
    );

    // On one connection too, each write whose answer has been handed over is followed by a new one.
    approve_all(&scene, "site", "request", WRITES);
    let url = format!("https://localhost:{port}/again");
    confined(&scene, "0s", &format!("curl -s -d a {url} {url} {url}; curl -s -d a {url}")).text();
    assert_eq!(remote.effects(), 5);

    scene
        .cli(&format!("link site --agent coder --url https://localhost:{port} --requests"))
        .args(["GET /**"])
        .run()
        .exits(0)
        .says(&["has been revoked"]);
    assert!(post("").contains("does not allow the request `POST /op`"));
    scene.assert_audits_clean();
}

#[test]
fn a_push_that_was_settled_and_then_undone_can_be_made_again() {
    let scene = Scene::new();
    let remote = Remote::new(&scene);
    let (_server, port) = remote.serve_and_link(&scene, 0);
    repository(&scene, &format!("https://localhost:{port}/site.git"));
    approve_all(&scene, "site", "request", WRITES);
    remote.put("next", "drop");
    confined(&scene, "0s", "git push origin main")
        .run()
        .exits(0)
        .says(&["took effect, although its answer was lost"]);
    scene
        .program("git")
        .args(["-C", "../remote/site.git", "update-ref", "-d", "refs/heads/main"])
        .text();
    confined(&scene, "0s", "git push origin main").run().exits(0);
    assert_eq!(remote.effects(), 2);
}
