//! Hiding an account's secrets in what its server sends. Each byte becomes a `*`, so lengths and framing still hold.

use std::sync::Arc;

use memchr::memmem::Finder;

use crate::Secrets;

/// A shorter value would be found by chance in ordinary answers.
const SECRET_BYTES_MIN: usize = 8;

#[derive(Clone)]
pub(crate) struct Mask(Arc<[Finder<'static>]>);

impl Mask {
    /// `derived` is another form in which the credentials are sent.
    pub fn new(credentials: &Secrets, derived: Option<&[u8]>) -> Self {
        let secrets = credentials.iter().filter(|(name, _)| *name != "USERNAME" && *name != "USER");
        let secrets = secrets.map(|(_, value)| value.as_encoded_bytes()).chain(derived);
        Self(
            secrets
                .filter(|it| it.len() >= SECRET_BYTES_MIN)
                .map(|it| Finder::new(it).into_owned())
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|secret| secret.find(bytes).is_some())
    }

    pub fn apply(&self, bytes: &mut [u8]) {
        let found = self
            .0
            .iter()
            .flat_map(|secret| secret.find_iter(bytes).map(|at| at..at + secret.needle().len()));
        Vec::from_iter(found).into_iter().for_each(|range| bytes[range].fill(b'*'));
    }

    /// How many of the last `bytes` could be the start of a secret, and so must wait for what follows.
    pub fn undecided(&self, bytes: &[u8]) -> usize {
        let begun = |secret: &[u8]| {
            (1..secret.len().min(bytes.len() + 1))
                .rev()
                .find(|count| bytes.ends_with(&secret[..*count]))
        };
        self.0.iter().filter_map(|it| begun(it.needle())).max().unwrap_or(0)
    }

    /// What can be passed on of a stream's next `piece`. The rest stays in `held`.
    pub fn next(&self, held: &mut Vec<u8>, piece: bytes::Bytes) -> bytes::Bytes {
        if held.is_empty() && !self.is_in(&piece) && self.undecided(&piece) == 0 {
            return piece;
        }
        held.extend_from_slice(&piece);
        self.apply(held);
        let rest = held.split_off(held.len() - self.undecided(held));
        std::mem::replace(held, rest).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_wherever_the_stream_is_cut() {
        let mask = Mask::new(
            &[("TOKEN", "tok-tok-1234"), ("USERNAME", "someone-else")].into_iter().collect(),
            None,
        );
        let text = "tok-tok-tok-1234 someone-else tok-tok-1234tok";
        for size in 1..=text.len() {
            let (mut held, mut passed) = (Vec::new(), Vec::new());
            text.as_bytes()
                .chunks(size)
                .for_each(|it| passed.extend(mask.next(&mut held, it.to_vec().into())));
            assert_eq!(
                String::from_utf8([passed, held].concat()).unwrap(),
                "tok-************ someone-else ************tok"
            );
        }
    }
}
