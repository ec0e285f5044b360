//! Answers that are still being given. The log has an answer only once it ends, so until then it is kept here.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use checkrein_events::{Error, MissionId, Result};

const ANSWERS_AT_ONCE: usize = 16;
/// How much of each unfinished answer is kept. Its receipt will have the rest.
const BYTES_MAX: usize = 256 << 10;

#[derive(Default)]
struct Answers {
    places_taken: usize,
    said: HashMap<MissionId, Vec<u8>>,
}

#[derive(Clone, Default)]
pub(super) struct LiveAnswers(Arc<Mutex<Answers>>);

/// Room for one answer, which is forgotten when this is dropped.
pub(super) struct AnswerSlot {
    live_answers: LiveAnswers,
    mission: Option<MissionId>,
}

impl LiveAnswers {
    fn lock(&self) -> MutexGuard<'_, Answers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn reserve(&self) -> Result<AnswerSlot> {
        let mut answers = self.lock();
        if answers.places_taken == ANSWERS_AT_ONCE {
            let message = format!("{ANSWERS_AT_ONCE} questions are being answered already");
            return Err(Error::unavailable("busy", message, "Wait for one, or cancel one."));
        }
        answers.places_taken += 1;
        Ok(AnswerSlot { live_answers: self.clone(), mission: None })
    }

    /// What has been said, if this console is listening to that mission.
    pub fn so_far(&self, mission: MissionId) -> Option<String> {
        self.lock().said.get(&mission).map(|bytes| String::from_utf8_lossy(bytes).into())
    }
}

impl AnswerSlot {
    /// Gives the place to `mission`, and returns what takes in its words.
    pub fn listen(&mut self, mission: MissionId) -> impl Fn(&[u8]) + Send + use<> {
        self.mission = Some(mission);
        self.live_answers.lock().said.insert(mission, Vec::new());
        let live_answers = self.live_answers.clone();
        move |bytes| {
            if let Some(said) = live_answers.lock().said.get_mut(&mission) {
                said.extend(bytes.iter().take(BYTES_MAX - said.len()));
            }
        }
    }
}

impl Drop for AnswerSlot {
    fn drop(&mut self) {
        let mut answers = self.live_answers.lock();
        answers.places_taken -= 1;
        answers.said.retain(|mission, _| Some(*mission) != self.mission);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_kept_is_bounded_and_goes_with_its_place() {
        let (live_answers, mission) = (LiveAnswers::default(), MissionId([1; 16]));
        let mut places: Vec<_> =
            (0..ANSWERS_AT_ONCE).map(|_| live_answers.reserve().unwrap()).collect();
        assert_eq!(live_answers.reserve().err().unwrap().code, "busy");
        let hear = places[0].listen(mission);
        "é".bytes().for_each(|half| hear(&[half]));
        assert_eq!(live_answers.so_far(mission).unwrap(), "é");
        (0..2).for_each(|_| hear(&[b'a'; BYTES_MAX]));
        assert_eq!(live_answers.so_far(mission).unwrap().len(), BYTES_MAX);

        places.remove(0);
        hear(b"late");
        assert_eq!((live_answers.so_far(mission), live_answers.reserve().is_ok()), (None, true));
    }
}
