//! The shape of the runtime's source: which module may import which, and what the core may not name.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// Each file of the product, with the top module that it belongs to and its code without comments or unit tests.
fn code() -> Vec<(PathBuf, String, String)> {
    let files = files_under(&source()).into_iter().filter(|file| !file.ends_with("tests.rs"));
    let read = |file: PathBuf| {
        let within = file.strip_prefix(source()).unwrap().with_extension("");
        let module = within.iter().next().unwrap().to_str().unwrap().to_owned();
        let text = fs::read_to_string(&file).unwrap();
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines = product.lines().filter(|line| !line.trim_start().starts_with("//"));
        (within, module, lines.collect::<Vec<_>>().join("\n"))
    };
    files.map(read).filter(|(_, module, _)| module != "lib").collect()
}

/// The first name of each path that begins at the crate's root, in a file `depth` modules below it.
fn imports(code: &str, depth: usize) -> BTreeSet<&str> {
    fn first_name(path: &str) -> &str {
        path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    }
    let up_to_the_root = "super::".repeat(depth);
    let paths = code.split("crate::").skip(1).chain(code.split(&up_to_the_root).skip(1));
    let names = paths.flat_map(|path| match path.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').map(first_name).collect(),
        None => vec![first_name(path)],
    });
    names.filter(|name| !name.is_empty()).collect()
}

#[test]
fn imports_are_found_however_they_are_spelled() {
    let code = "use crate::{\n a,\n b::B,\n};\nuse super::super::c::C;\nuse super::D;\nlet e = crate::e::f();";
    assert_eq!(imports(code, 2), BTreeSet::from(["a", "b", "c", "e"]));
}

#[test]
fn a_module_imports_only_those_that_are_declared_before_it() {
    let root = fs::read_to_string(source().join("lib.rs")).unwrap();
    let declared =
        root.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "));
    let layers: Vec<_> = declared.map(|name| name.trim_end_matches(';')).collect();
    assert_eq!(layers[layers.len() - 2..], ["api", "runtime"], "nothing else may import the API");

    let mut upward = Vec::new();
    for (file, module, code) in code() {
        let allowed = &layers[..=layers.iter().position(|layer| *layer == module).unwrap()];
        let depth = file.iter().count() - usize::from(file.ends_with("mod"));
        // A name that the root re-exports is refused too, since it would hide its layer.
        let refused = imports(&code, depth).into_iter().filter(|name| !allowed.contains(name));
        upward.extend(refused.map(|name| format!("{} imports {name}", file.display())));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

/// The files, among those that `is_covered` picks by their top module, that have any of `marks`.
fn having(is_covered: impl Fn(&str) -> bool, marks: &[&str]) -> Vec<PathBuf> {
    let covered = code().into_iter().filter(|(_, module, _)| is_covered(module));
    let found = covered.filter(|(_, _, code)| marks.iter().any(|mark| code.contains(mark)));
    found.map(|(file, ..)| file).collect()
}

#[test]
fn the_api_drafts_no_event() {
    let drafting = ["Draft::", "Append::", ".answer(", ".aside("];
    assert!(!having(|module| module != "api", &drafting).is_empty());
    assert_eq!(having(|module| module == "api", &drafting), [] as [PathBuf; 0]);
}

#[test]
fn the_core_names_no_adapter_and_reads_no_error_code_as_text() {
    let adapters =
        ["\"noop\"", "\"process\"", "\"iocalc-", "\"rs\"", "\"acp\"", "\"codex\"", "\"web\""];
    let codes = ["error.code ==", "error.code !=", "*error.code"];
    assert_eq!(having(|_| true, &[&adapters[..], &codes].concat()), [] as [PathBuf; 0]);
}
