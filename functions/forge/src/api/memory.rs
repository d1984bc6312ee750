//! The answers that this process has had, so that it can ask whether they have changed. GitHub's
//! limit does not count a request to which the answer is no.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use ureq::http::header::ETAG;

use super::call::Answer;

/// Past this, all is forgotten.
const MOST_BYTES: usize = 16 * 1024 * 1024;
const HEADER_BYTES: usize = 2 * 1024;

/// By their addresses.
static ANSWERS: Mutex<BTreeMap<String, Answer>> = Mutex::new(BTreeMap::new());

pub(super) fn recall(url: &str) -> Option<Answer> {
    ANSWERS.lock().unwrap_or_else(PoisonError::into_inner).get(url).cloned()
}

pub(super) fn keep(url: String, answer: &Answer) {
    let size = |answer: &Answer| answer.body().len() + HEADER_BYTES;
    if !answer.headers().contains_key(ETAG) || size(answer) > MOST_BYTES / 8 {
        return;
    }
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    if answers.values().map(size).sum::<usize>() > MOST_BYTES {
        answers.clear();
    }
    answers.insert(url, answer.clone());
}
