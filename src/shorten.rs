//! Shortening text that the daemon has yet to mask.

/// The start of `text`, in at most `chars_max` characters.
///
/// A word that the cut would split is left out whole, since the first half of a secret is not recognised as that secret.
pub(crate) fn shortened(text: &str, chars_max: usize) -> &str {
    let in_word = |c: char| c.is_ascii_graphic() && !"\"'".contains(c);
    match text.char_indices().nth(chars_max) {
        Some((cut, next)) if in_word(next) => text[..cut].trim_end_matches(in_word),
        Some((cut, _)) => &text[..cut],
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_kept_whole_or_not_at_all() {
        let text = "é \"s3cr-et\" on";
        for (chars_max, kept) in [(1, "é"), (9, "é \""), (10, "é \"s3cr-et"), (14, text)] {
            assert_eq!(shortened(text, chars_max), kept);
        }
    }
}
