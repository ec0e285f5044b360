use std::fs;

use checkrein_events::ErrorKind;

use super::*;

#[test]
fn a_named_engine_is_checked_and_a_failure_can_be_retried() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("engine.wasm");
    let sandbox = Sandbox::new(Some(path.clone()), None);
    assert_eq!(sandbox.prepare(Language::JavaScript).unwrap_err().code, "engine_unreadable");
    assert_eq!(
        sandbox.run(&js("return 1"), TestHost::default()).0.value.unwrap_err().code,
        "engine_unavailable"
    );

    fs::write(&path, b"\0asm\x01\0\0\0").unwrap();
    let error = sandbox.prepare(Language::JavaScript).unwrap_err();
    assert_eq!((error.kind, &*error.code), (ErrorKind::Unavailable, "engine_digest"));
    assert!(error.hint.contains("js_engine"));
    assert!(!sandbox.is_ready(Language::JavaScript));
    assert!(sandbox.is_ready(Language::Wasm) && sandbox.prepare(Language::Wat).is_ok());

    fs::copy(installed_engine(), &path).unwrap();
    sandbox.prepare(Language::JavaScript).unwrap();
    assert!(sandbox.is_ready(Language::JavaScript));
}

#[test]
fn an_engine_loaded_from_the_cache_gives_the_same_bytes() {
    let cache = tempfile::tempdir().unwrap();
    fs::copy(installed_engine(), cache.path().join("quickjs-wasi-3.7.1.wasm")).unwrap();
    let sandbox = Sandbox::new(None, Some(cache.path().to_owned()));
    let guest = js("let depth = 0; try { (function dive() { depth++; dive(); })() } catch {}
        return [depth, Math.random(), Date.now(), performance.now(), performance.timeOrigin]");
    assert_eq!(sandbox.run(&guest, TestHost::default()).0.value, Ok(value(guest)));
}
