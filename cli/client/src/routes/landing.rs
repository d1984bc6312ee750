//! The way of finished code onto its base.

use squadpost_domain::IssueRef;
use squadpost_wire::{Candidates, Fits, FitsTaken, LandingQuery, Rejected, Rejection, Review};

use super::Answered;
use crate::Client;
use crate::call::Call;

impl Client {
    pub fn candidates(&self, query: &LandingQuery) -> Answered<Candidates> {
        self.send(Call::get("/landing").query(query))
    }

    pub fn report_fits(&self, fits: &Fits) -> Answered<FitsTaken> {
        self.send(Call::post("/landing", fits).repeatable())
    }

    pub fn reject(&self, issue: IssueRef, rejection: &Rejection) -> Answered<Rejected> {
        self.send(Call::post(format!("/issues/{issue}/reject"), rejection).repeatable())
    }

    pub fn review(&self, issue: IssueRef) -> Answered<Review> {
        self.send(Call::get(format!("/issues/{issue}/diff")))
    }
}
