//! From format 2 to format 3. A head's ledger needs no step here: it is worked out as it is read.

use squadpost_domain::{Progress, Thread, WorkspaceId};
use squadpost_store::records::ThreadList;

use crate::{Engine, Result};

const AT_ONCE: usize = 8;

/// Lists the issues that others wait for in vain, which now include those that a human has.
pub(super) async fn list_stuck_issues(engine: &Engine, workspace: WorkspaceId) -> Result<()> {
    let idle = ThreadList::With(Progress::Idle).entries();
    for entries in engine.unit(workspace).list_up_to(idle, usize::MAX).await?.chunks(AT_ONCE) {
        let attempt = || async {
            let unit = engine.unit(workspace);
            let threads = unit.get_all::<Thread>(entries.iter().map(|it| it.id).collect()).await?;
            threads.iter().filter(|it| it.has_stuck_dependents()).for_each(|it| unit.index(it));
            engine.commit(&unit).await
        };
        engine.retry(attempt).await?;
    }
    Ok(())
}
