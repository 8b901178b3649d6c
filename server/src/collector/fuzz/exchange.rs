//! What a fuzzing machine sends to the server and takes from it.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use crashyard_shared::api::blockers::DownloadDictionary;
use crashyard_shared::api::fleet::ReportFuzzers;
use crashyard_shared::api::targets::ListFuzzTargets;

use super::board::Board;
use super::plan::Fuzz;
use crate::collector::corpus::{LocalCorpus, Remote};
use crate::collector::harness::Harness;
use crate::collector::interrupt::Interrupted;
use crate::collector::{Client, ClientError};
use crate::ids::CollectionId;

const PATIENCE: Duration = Duration::from_secs(10);
const DICTIONARY_EVERY: Duration = Duration::from_secs(600);

pub struct Exchange<'a> {
    fuzz: &'a Fuzz<'a>,
    client: Client,
    corpora: BTreeMap<String, LocalCorpus>,
    dictionaries: HashMap<String, CollectionId>,
    dictionaries_due: Instant,
    /// Each is printed once, until all is well again.
    trouble: Option<String>,
}

impl<'a> Exchange<'a> {
    pub fn new(fuzz: &'a Fuzz) -> Self {
        let (client, dictionaries_due) = (fuzz.courier.client.with_patience(PATIENCE), Instant::now());
        Self {
            fuzz,
            client,
            corpora: BTreeMap::new(),
            dictionaries: HashMap::new(),
            dictionaries_due,
            trouble: None,
        }
    }

    /// For a target of a new build.
    pub fn add(&mut self, harness: &Harness) -> anyhow::Result<()> {
        let name = &harness.target.name;
        let opened = LocalCorpus::open(self.fuzz.seat.corpus(&self.fuzz.machine.product, name))?;
        let corpus = self.corpora.entry(name.clone()).or_insert(opened);
        corpus.start_over();
        harness.unpack_seeds(&corpus.folder)
    }

    /// Fails only for a token that is not accepted. All else is tried again the next time.
    pub fn share(&mut self, board: &Board) -> anyhow::Result<()> {
        let steps: [fn(&mut Self, &Board) -> anyhow::Result<()>; 4] =
            [Self::crashes, Self::reports, Self::corpora, Self::dictionaries];
        let mut trouble = None;
        for step in steps {
            let Err(error) = step(self, board) else { continue };
            let is_away = ClientError::is_passing(&error);
            match error.downcast_ref() {
                Some(ClientError::WrongToken { .. }) => return Err(error),
                _ if error.is::<Interrupted>() => continue,
                _ => {
                    trouble =
                        Some(format!("{error:#}. Fuzzing goes on; crashes and inputs are kept for later"))
                }
            }
            if is_away {
                break;
            }
        }
        trouble.iter().filter(|_| trouble != self.trouble).for_each(|text| eprintln!("crashyard: {text}"));
        self.trouble = trouble;
        Ok(())
    }

    fn crashes(&mut self, _: &Board) -> anyhow::Result<()> {
        let round = self.fuzz.courier.flush()?;
        let refusal = round.refused().next().map(|fate| anyhow::anyhow!(fate.describe(self.client.server())));
        round.failure.map(Into::into).or(refusal).map_or(Ok(()), Err)
    }

    fn reports(&mut self, board: &Board) -> anyhow::Result<()> {
        let (fuzzers, mut health) = board.take_reports();
        health.retain(|report| self.client.call(report).is_err_and(|error| error.is_temporary()));
        board.keep_health(health);
        if !fuzzers.is_empty() {
            self.client.call(&ReportFuzzers { fuzzers })?;
        }
        Ok(())
    }

    fn corpora(&mut self, _: &Board) -> anyhow::Result<()> {
        for (target, corpus) in &mut self.corpora {
            let remote = Remote { client: &self.client, product: &self.fuzz.machine.product, target };
            // First, so that what the server has pruned is not sent again. A token that cannot read may still send.
            let pulled = corpus.pull(remote);
            if !pulled.as_ref().is_err_and(ClientError::is_passing) {
                corpus.push(remote)?;
            }
            pulled?;
        }
        Ok(())
    }

    fn dictionaries(&mut self, board: &Board) -> anyhow::Result<()> {
        if Instant::now() < self.dictionaries_due {
            return Ok(());
        }
        let mut is_searching = false;
        for target in
            self.client.call(&ListFuzzTargets { product: Some(self.fuzz.machine.product.clone()) })?.targets
        {
            let newest = target
                .coverage
                .map(|it| it.collection)
                .filter(|id| self.dictionaries.get(&target.name) != Some(id));
            let Some(id) = newest.filter(|_| self.corpora.contains_key(&target.name)) else { continue };
            match self.client.download(&DownloadDictionary { id, ..Default::default() }) {
                Err(error) if error.status() == Some(409) => is_searching = true,
                words => {
                    self.dictionaries.insert(target.name.clone(), id);
                    board.set_dictionary(&target.name, words?);
                }
            }
        }
        self.dictionaries_due = Instant::now() + if is_searching { Duration::ZERO } else { DICTIONARY_EVERY };
        Ok(())
    }
}
