//! Telling humans that something outside Squadpost is broken, and that it works again.
//!
//! Both calls stage their write for the caller's commit, and stage none if nothing has changed.

use squadpost_domain::{ActorId, text};
use squadpost_store::records::Outage;
use squadpost_store::{Unit, boxed};

use crate::Result;

const DETAIL_BYTES: usize = 2_000;

/// Puts `detail` on the attention list of `humans`, or with none on every admin's, in place of
/// what `key` has there. It must hold no secret.
#[boxed]
pub async fn report(unit: &Unit, key: &str, humans: &[ActorId], detail: &str) -> Result<()> {
    let known = unit.get::<Outage>(key.to_owned()).await?;
    let outage = Outage {
        key: key.to_owned(),
        detail: text::abridged(detail, DETAIL_BYTES),
        humans: humans.to_vec(),
        since: known.as_ref().map_or_else(|| unit.now(), |known| known.since),
    };
    if known.as_ref() != Some(&outage) {
        unit.put(&outage);
    }
    Ok(())
}

#[boxed]
pub async fn clear(unit: &Unit, key: &str) -> Result<()> {
    if unit.get::<Outage>(key.to_owned()).await?.is_some() {
        unit.delete::<Outage>(key.to_owned());
    }
    Ok(())
}
