//! Getting the JavaScript engine.

use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, OnceLock};

use serde_json::json;

use super::installed;
use crate::harness::fixture::{Fixture, ok};
use crate::harness::{Json, Scene};

/// An npm registry that has the one package.
fn registry() -> Fixture {
    let address = Arc::new(OnceLock::<String>::new());
    let own = Arc::clone(&address);
    let registry = Fixture::new(move |path, _| match path.ends_with("/engine.tgz") {
        true => {
            ok("application/octet-stream", std::fs::read(installed("quickjs-wasi-3.7.1.tgz")).ok()?)
        }
        false => {
            let version = json!({"name": "quickjs-wasi", "version": "3.7.1", "dist": {"tarball": format!("{}engine.tgz", own.get()?)}});
            ok(
                "application/json",
                json!({"name": "quickjs-wasi", "versions": {"3.7.1": version}}).to_string(),
            )
        }
    });
    address.set(registry.url.clone()).unwrap();
    registry
}

#[test]
fn it_is_fetched_once_through_the_users_npm_and_then_comes_from_the_cache() {
    let (scene, registry) = (Scene::new(), registry());
    scene.write(scene.user_home.join(".npmrc"), format!("registry={}", registry.url));
    // A project above the temporary folder must not become npm's.
    scene.write("package.json", r#"{"workspaces": [".tmp*", "*"]}"#);
    assert_eq!(scene.script("return 1", "").env("TMPDIR", &scene.work).json()["value"], 1);
    assert_eq!(registry.count("/engine.tgz"), 1);
    assert!(!scene.work.join("node_modules").exists());

    scene.cli("down").text();
    scene.cli("up").env("PATH", "/nowhere").text();
    assert_eq!(scene.script("return 2", "").json()["value"], 2);

    scene.write(scene.user_home.join(".cache/checkrein/quickjs-wasi-3.7.1.wasm"), "damaged");
    scene.cli("down").text();
    scene.cli("up").env("PATH", "/nowhere").text();
    assert!(
        scene
            .script("return 3", "")
            .env("PATH", "/nowhere")
            .fails(5, "npm_missing")
            .text("hint")
            .contains("js_engine")
    );
    assert_eq!(scene.research_turns().len(), 2, "a calculation that cannot run costs nothing");
}

#[test]
fn a_command_fetches_it_with_its_own_settings_and_shows_the_wait() {
    let (scene, registry) = (Scene::new(), registry());
    let broken = Fixture::new(|_, _| None);
    let from =
        |registry: &Fixture| scene.script("return 1", "").env("npm_config_registry", &registry.url);
    let error = from(&broken).fails(5, "npm_failed");
    assert!(
        error.text("message").contains("ECONNRESET") && error.text("hint").contains("js_engine"),
        "{error}"
    );
    assert_eq!(broken.count("/"), 1, "a retry would only make the wait longer");

    scene.cli("up").env("npm_config_registry", &broken.url).text();
    from(&registry).run().exits(0).says(&["Fetching the JavaScript engine"]);
}

#[test]
fn for_an_agent_the_daemon_fetches_it_through_its_starters_proxy() {
    let (scene, registry, unreachable) = (Scene::new(), registry(), Fixture::new(|_, _| None));
    // Whatever it is asked to connect to, it connects to the registry.
    let address = registry.url["http://".len()..].trim_end_matches('/').to_owned();
    let proxy = Fixture::streaming(move |request, _, client| {
        let mut server = TcpStream::connect(&address).ok()?;
        match request.head[0].starts_with("CONNECT") {
            true => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?,
            false => server.write_all((request.head.join("\r\n") + "\r\n\r\n").as_bytes()).ok()?,
        }
        let (mut asking, mut asked) = (client.try_clone().ok()?, server.try_clone().ok()?);
        std::thread::spawn(move || std::io::copy(&mut asking, &mut asked));
        std::io::copy(&mut server, client).ok()?;
        client.shutdown(Shutdown::Both).ok()
    });
    scene.write("npmrc", format!("registry={}", unreachable.url));
    scene.cli("up").env("http_proxy", &proxy.url).env("NPM_CONFIG_USERCONFIG", "npmrc").text();
    assert_eq!(scene.script("return 1", "").agent("coder").json()["value"], 1);
    assert_eq!((proxy.count(""), unreachable.count("")), (2, 0));
}

#[test]
fn a_local_copy_must_have_the_pinned_digest() {
    let scene = Scene::new();
    scene.write(scene.home.join("quickjs.wasm"), b"\0asm\x01\0\0\0");
    scene.configure("js_engine = \"quickjs.wasm\"");
    scene.script("return 1", "").fails(5, "engine_digest");
}
