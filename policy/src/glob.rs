//! Patterns whose only wildcard is `*`, matched without compiling anything.

/// Whether `items` fit `pattern`, in which a star takes any run of items and the rest take one each.
pub(super) fn sequence<P, T>(
    pattern: &[P],
    items: &[T],
    is_star: impl Fn(&P) -> bool,
    fits: impl Fn(&P, &T) -> bool,
) -> bool {
    let (mut next, mut item) = (0, 0);
    // Only the latest star is ever retried, which keeps the work to the product of the lengths.
    let mut retry = None;
    while item < items.len() {
        match (pattern.get(next), retry) {
            (Some(part), _) if is_star(part) => {
                next += 1;
                retry = Some((next, item));
            }
            (Some(part), _) if fits(part, &items[item]) => (next, item) = (next + 1, item + 1),
            (_, Some((after_star, taken))) => {
                (next, item) = (after_star, taken + 1);
                retry = Some((next, item));
            }
            (_, None) => return false,
        }
    }
    pattern[next..].iter().all(is_star)
}

/// Whether `text`, exactly as written, fits `pattern`.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    sequence(pattern.as_bytes(), text.as_bytes(), |byte| *byte == b'*', u8::eq)
}

/// Whether `name` could stand for something that fits `pattern`. If `has_wildcard`, the shell will expand it.
///
/// Case is ignored, as some file systems ignore it.
pub(super) fn may_match(pattern: &str, name: &str, has_wildcard: bool) -> bool {
    let (pattern, name) = (pattern.as_bytes(), name.as_bytes());
    let in_pattern = |byte: &u8| *byte == b'*';
    let in_name = |byte: &u8| matches!(byte, b'*' | b'?');
    if !has_wildcard || !name.iter().any(in_name) {
        return sequence(pattern, name, in_pattern, u8::eq_ignore_ascii_case);
    }
    // A shell's wildcard never produces a leading dot.
    if pattern.starts_with(b".") && !name.starts_with(b".") {
        return false;
    }
    if !pattern.iter().any(in_pattern) {
        return sequence(name, pattern, in_name, u8::eq_ignore_ascii_case);
    }
    // Both have a wildcard, which can absorb whatever lies in the middle of the other. So only the ends can differ.
    let fixed = |(a, b): &(&u8, &u8)| !in_pattern(a) && !in_name(b);
    let same = |(a, b): (&u8, &u8)| a.eq_ignore_ascii_case(b);
    pattern.iter().zip(name).take_while(fixed).all(same)
        && pattern.iter().rev().zip(name.iter().rev()).take_while(fixed).all(same)
}
