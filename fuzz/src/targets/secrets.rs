//! The masking of secrets, in a server's answer and in the text of a tool call.
#![allow(dead_code, reason = "the readers' own crates use the rest of them")]

#[path = "../../../adapters/src/mask.rs"]
mod mask;
#[path = "../../../actors/src/mask/shapes.rs"]
mod shapes;

use crate::Secrets;

/// What `shapes` puts in a secret's place.
const MASKED: &str = "[masked]";
const SECRET: &str = "tok-tok-1234";
pub const SEEDS: &[&str] = &[
    "tok-tok-tok-1234 and tok-tok-1234tok",
    "curl -H 'Authorization: Bearer abcdefgh12345678' https://me:hunter22@example.org; export API_KEY=\"abcdefgh1234\"",
];

pub fn run(bytes: &[u8]) {
    let mask = mask::Mask::new(&Secrets::default(), Some(SECRET.as_bytes()));
    let (mut held, mut passed) = (Vec::new(), Vec::new());
    for piece in bytes.chunks(1 + bytes.len() % 13) {
        passed.extend(mask.next(&mut held, piece.to_vec().into()));
    }
    passed.extend(held);
    assert!(passed.len() == bytes.len() && !mask.is_in(&passed));

    // A person approves the masked text, so it must still show where each command begins and ends.
    let text = String::from_utf8_lossy(bytes);
    let operators =
        |text: &str| String::from_iter(text.chars().filter(|it| " \n;|&<>`'\"".contains(*it)));
    assert_eq!(operators(&shapes::mask(&text)), operators(&text));
    let _ = shapes::mask_env_file(&text);
}
