//! Keeping a folder of inputs in step with a corpus on the server.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use crashyard_shared::api::corpora::{AddInputs, Corpus, ListInputs, MAX_LISTED_INPUTS};
use crashyard_shared::api::pieces::PIECE_BYTES;
use rayon::prelude::*;

use super::transfer::{Fetcher, Sender};
use super::{Client, ClientError};
use crate::pack::Hash;

#[derive(Clone, Copy)]
pub struct Remote<'a> {
    pub client: &'a Client,
    pub product: &'a str,
    pub target: &'a str,
}

/// The plain files in one of our own folders. A link might lead to anything.
pub fn inputs_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_file())).map(|entry| entry.path()).collect()
}

/// `None` if it is gone, or too large for a corpus.
pub fn read_input(path: &Path) -> io::Result<Option<Vec<u8>>> {
    use std::io::Read;
    let mut content = Vec::new();
    match fs::File::open(path).and_then(|file| file.take(PIECE_BYTES as u64 + 1).read_to_end(&mut content)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => Ok((read? <= PIECE_BYTES).then_some(content)),
    }
}

/// For an input that the server may lack.
pub fn add_input(folder: &Path, content: &[u8]) -> io::Result<PathBuf> {
    write_input(folder, &format!("new-{}", blake3::hash(content)), content)
}

/// Whole or not at all.
fn write_input(folder: &Path, name: &str, content: &[u8]) -> io::Result<PathBuf> {
    let (path, name) = (folder.join(name), format!(".{}", fastrand::u64(..)));
    if !path.exists() {
        let written =
            fs::write(folder.join(&name), content).and_then(|()| fs::rename(folder.join(&name), &path));
        written.inspect_err(|_| _ = fs::remove_file(folder.join(&name)))?;
    }
    Ok(path)
}

pub fn hash_all(paths: Vec<PathBuf>) -> anyhow::Result<Vec<(Hash, PathBuf)>> {
    let hash = |path: PathBuf| {
        let content = read_input(&path).with_context(|| format!("cannot read {}", path.display()));
        content.map(|content| content.map(|it| (blake3::hash(&it), path))).transpose()
    };
    paths.into_par_iter().filter_map(hash).collect()
}

impl Remote<'_> {
    /// Returns how many were new to the corpus.
    pub fn push(&self, inputs: &[(Hash, PathBuf)]) -> anyhow::Result<(i64, Corpus)> {
        let add = |hashes| {
            self.client.call(&AddInputs { product: self.product.into(), target: self.target.into(), hashes })
        };
        let (mut added, mut corpus) = (0, Corpus::default());
        for chunk in inputs.chunks(MAX_LISTED_INPUTS).chain(inputs.is_empty().then_some(inputs)) {
            let paths: HashMap<String, &PathBuf> =
                chunk.iter().map(|(hash, path)| (hash.to_string(), path)).collect();
            let mut reply = add(paths.keys().cloned().collect())?;
            if !reply.missing.is_empty() {
                let mut sender = Sender::new(self.client, self.product);
                for path in reply.missing.iter().filter_map(|hash| paths.get(hash)) {
                    // A fuzzer may have replaced it by a shorter one.
                    read_input(path)?.map_or(Ok(()), |content| sender.add(&content))?;
                }
                sender.flush()?;
                added += reply.added;
                reply = add(reply.missing)?;
            }
            (added, corpus) = (added + reply.added, reply.corpus);
        }
        Ok((added, corpus))
    }

    /// The inputs after a place in the corpus's order, the last place, and the corpus as the listing began.
    pub fn list(&self, mut after: i64) -> anyhow::Result<(Vec<Hash>, i64, Corpus)> {
        let (mut hashes, mut first) = (Vec::new(), None);
        loop {
            let page = self.client.call(&ListInputs {
                product: self.product.into(),
                target: self.target.into(),
                after: Some(after),
            })?;
            page.hashes.iter().try_for_each(|hash| Hash::from_hex(hash).map(|hash| hashes.push(hash)))?;
            let corpus = first.get_or_insert(page.corpus);
            if page.hashes.len() < MAX_LISTED_INPUTS {
                return Ok((hashes, page.last, corpus.clone()));
            }
            ensure!(page.last > after, "the server's list of inputs does not end");
            after = page.last;
        }
    }

    /// Returns the files that it wrote.
    pub fn fetch(&self, hashes: &[Hash], folder: &Path) -> anyhow::Result<Vec<(Hash, PathBuf)>> {
        let (mut fetcher, mut written) = (Fetcher::new(self.client, self.product, hashes), Vec::new());
        for hash in hashes {
            let path = fetcher
                .next_piece()?
                .map(|content| write_input(folder, &hash.to_string(), content))
                .transpose();
            written.extend(
                path.with_context(|| format!("cannot write to {}", folder.display()))?
                    .map(|path| (*hash, path)),
            );
        }
        Ok(written)
    }
}

/// One of our own folders, into which fuzzers write too.
pub struct LocalCorpus {
    pub folder: PathBuf,
    files: HashMap<PathBuf, Hash>,
    /// Those that the server has, or had until it was pruned. They travel neither way again.
    shared: HashSet<Hash>,
    last: i64,
    pub edition: i64,
}

impl LocalCorpus {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, files: HashMap::new(), shared: HashSet::new(), last: 0, edition: 0 })
    }

    fn scan(&mut self) -> anyhow::Result<()> {
        let present: HashSet<PathBuf> = inputs_in(&self.folder).into_iter().collect();
        self.files.retain(|path, _| present.contains(path));
        let new = present.into_iter().filter(|path| !self.files.contains_key(path)).collect();
        self.files.extend(hash_all(new)?.into_iter().map(|(hash, path)| (path, hash)));
        Ok(())
    }

    /// Only what came from the server is named by its hash, so that a later run does not send it back after a pruning.
    fn is_fetched(path: &Path, hash: &Hash) -> bool {
        path.ends_with(hash.to_string())
    }

    /// What the folder held at the last pull.
    pub fn push(&mut self, remote: Remote) -> anyhow::Result<()> {
        let unshared = self.files.iter().filter(|(_, hash)| !self.shared.contains(hash));
        let new = Vec::from_iter(unshared.map(|(path, hash)| (*hash, path.clone())));
        if !new.is_empty() {
            remote.push(&new)?;
            self.shared.extend(new.into_iter().map(|(hash, _)| hash));
        }
        Ok(())
    }

    /// Fetches what is new, and drops what the server has pruned. Returns the inputs that were listed.
    pub fn pull(&mut self, remote: Remote) -> anyhow::Result<Vec<Hash>> {
        self.scan()?;
        let (mut listed, mut last, mut corpus) = match remote.list(self.last) {
            Err(error) if error.downcast_ref().and_then(ClientError::status) == Some(404) => {
                return Ok(Vec::new());
            }
            listing => listing?,
        };
        if corpus.edition != self.edition {
            if self.last > 0 {
                (listed, last, corpus) = remote.list(0)?;
            }
            let kept: HashSet<&Hash> = listed.iter().collect();
            let is_pruned = |(path, hash): &(&PathBuf, &Hash)| {
                !kept.contains(hash) && (self.shared.contains(hash) || Self::is_fetched(path, hash))
            };
            let pruned = Vec::from_iter(self.files.iter().filter(is_pruned).map(|(path, _)| path.clone()));
            pruned
                .iter()
                .filter(|path| fs::remove_file(path).is_ok())
                .for_each(|path| _ = self.files.remove(path));
        }
        let present: HashSet<&Hash> = self.files.values().collect();
        let lacking = Vec::from_iter(listed.iter().filter(|hash| !present.contains(hash)).copied());
        self.files.extend(remote.fetch(&lacking, &self.folder)?.into_iter().map(|(hash, path)| (path, hash)));
        self.shared.extend(&listed);
        (self.last, self.edition) = (last, corpus.edition);
        Ok(listed)
    }

    /// The next pull lists all, and so brings back what crashed an earlier build.
    pub fn start_over(&mut self) {
        (self.last, self.edition) = (0, 0);
    }

    /// Makes the folder hold the server's inputs and no others.
    pub fn mirror(folder: PathBuf, remote: Remote) -> anyhow::Result<Self> {
        let mut corpus = Self::open(folder)?;
        let listed: HashSet<Hash> = corpus.pull(remote)?.into_iter().collect();
        corpus.files.retain(|path, hash| listed.contains(hash) || fs::remove_file(path).is_err());
        Ok(corpus)
    }

    pub fn hashes(&self) -> impl Iterator<Item = &Hash> {
        self.files.values()
    }
}
