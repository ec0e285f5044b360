//! Finding the season in text that was written for people.

use super::command::is_space;

/// How the last line of our play page's log begins after a click that played nothing, because of its command.
///
/// The contract gives a page no way to refuse. Without this line, a player could not tell such a click from a slow one.
pub const NOT_UNDERSTOOD: &str = "Nothing was played, because the command was not understood";

/// Whether exactly one season was played between two looks at a game, each with its season and its history's lines.
///
/// A new page may already name its first season, and then only that season's entry in the history tells.
pub fn one_season_on((was, earlier): (u64, &[String]), (is, history): (u64, &[String])) -> bool {
    let first_entry = earlier.is_empty() && history.iter().any(|line| season_in(line) == Some(is));
    was.checked_add(1) == Some(is) || was == is && first_entry
}

/// The number in the first "season", whitespace, digits. Case is ignored, and both ends are word boundaries.
pub fn season_in(text: &str) -> Option<u64> {
    const WORD: &str = "season";
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let digits = text.match_indices(['s', 'S']).find_map(|(start, _)| {
        let (word, rest) = text[start..].split_at_checked(WORD.len())?;
        if !word.eq_ignore_ascii_case(WORD)
            || text[..start].ends_with(in_word)
            || !rest.starts_with(is_space)
        {
            return None;
        }
        let next = rest.trim_start_matches(is_space).split(|c| !in_word(c)).next()?;
        (!next.is_empty() && next.bytes().all(|byte| byte.is_ascii_digit())).then_some(next)
    })?;
    digits.parse().ok()
}
