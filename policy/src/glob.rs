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

/// A shell's `wildcard` with `?` in place of each `[…]`, which can only make it match more.
fn without_brackets(wildcard: &str) -> Vec<char> {
    let (mut plain, mut rest) = (Vec::new(), wildcard);
    while let Some((before, after)) = rest.split_once('[') {
        // A `]` that comes first is a member, and so is a class such as `[:alpha:]`.
        let members = after.strip_prefix(['!', '^']).unwrap_or(after);
        let members = members.strip_prefix(']').unwrap_or(members);
        let Some((inside, after)) = members.split_once(']') else { break };
        if inside.contains('[') {
            plain.extend(before.chars().chain(['*']));
            return plain;
        }
        plain.extend(before.chars().chain(['?']));
        rest = after;
    }
    plain.extend(rest.chars());
    plain
}

fn fits_wildcard(wildcard: &[char], name: &str) -> bool {
    let name = Vec::from_iter(name.chars());
    sequence(wildcard, &name, |c| *c == '*', |c, found| *c == '?' || c.eq_ignore_ascii_case(found))
}

/// Whether a shell may expand `wildcard` to `name`. It never produces a leading dot.
pub(super) fn expands_to(wildcard: &str, name: &str) -> bool {
    (wildcard.starts_with('.') || !name.starts_with('.'))
        && fits_wildcard(&without_brackets(wildcard), name)
}

/// Whether `wildcard` singles out what `pattern` stands for, as `.en*` does `.env` and `*.p?m` does `*.pem`.
pub(super) fn aims_at(pattern: &str, wildcard: &str) -> bool {
    let wildcard = without_brackets(wildcard);
    wildcard.iter().any(|c| !"*?.".contains(*c))
        && fits_wildcard(&wildcard, &pattern.replace('*', ""))
}

/// Whether `name` could stand for something that fits `pattern`. If `has_wildcard`, the shell will expand it.
///
/// Case is ignored, as some file systems ignore it.
pub(super) fn may_match(pattern: &str, name: &str, has_wildcard: bool) -> bool {
    if sequence(pattern.as_bytes(), name.as_bytes(), |byte| *byte == b'*', u8::eq_ignore_ascii_case)
    {
        return true;
    }
    if !has_wildcard
        || !name.contains(['*', '?', '['])
        || pattern.starts_with('.') && !name.starts_with('.')
    {
        return false;
    }
    let wildcard = without_brackets(name);
    if !pattern.contains('*') {
        return fits_wildcard(&wildcard, pattern);
    }
    // Both have a wildcard, which can absorb whatever lies in the middle of the other. So only the ends can differ.
    let fixed = |(a, b): &(char, &char)| *a != '*' && !"*?".contains(**b);
    let same = |(a, b): (char, &char)| a.eq_ignore_ascii_case(b);
    pattern.chars().zip(&wildcard).take_while(fixed).all(same)
        && pattern.chars().rev().zip(wildcard.iter().rev()).take_while(fixed).all(same)
}
