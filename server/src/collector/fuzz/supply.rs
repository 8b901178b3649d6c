//! Where the builds to fuzz come from.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use crashyard_shared::api::builds::{BuildDetail, GetBuild, StoredBuild};

use crate::collector::builds::{Build, BuildCache, fingerprint, push};
use crate::collector::workplace::Seat;
use crate::collector::{Client, ClientError};

pub struct Supply {
    client: Client,
    product: String,
    /// Empty unless the user has named one.
    version: String,
    cache: BuildCache,
    /// The builds of the last run, for a start while the server is away.
    remembered: PathBuf,
    current: Vec<StoredBuild>,
    folder: Option<Folder>,
}

struct Folder {
    path: PathBuf,
    is_pushed: bool,
    /// Fingerprints: of what was taken, and of the last look.
    taken: String,
    seen: String,
}

impl Supply {
    pub fn stored(client: &Client, product: &str, version: &str, seat: &Seat) -> Self {
        let (cache, remembered) =
            (BuildCache::new(client, seat.folder.join("builds")), seat.folder.join("newest.json"));
        Self {
            client: client.clone(),
            product: product.into(),
            version: version.into(),
            cache,
            remembered,
            current: Vec::new(),
            folder: None,
        }
    }

    /// With `is_pushed`, each state of the folder becomes a stored build.
    pub fn with_folder(self, path: PathBuf, is_pushed: bool) -> Self {
        Self {
            folder: Some(Folder { seen: fingerprint(&path), taken: String::new(), path, is_pushed }),
            ..self
        }
    }

    /// `None` if nothing has changed, or the server is away.
    pub(super) fn changed(&mut self) -> anyhow::Result<Option<Vec<Arc<Build>>>> {
        let Some(folder) = &mut self.folder else { return self.newest() };
        // A compiler may still be writing.
        let now = fingerprint(&folder.path);
        if std::mem::replace(&mut folder.seen, now.clone()) != now || folder.taken == now {
            return Ok(None);
        }
        folder.taken = now;
        let mut build = Build::read(&folder.path)?;
        build.identify(&self.version)?;
        if !folder.is_pushed {
            return Ok(Some(vec![Arc::new(build)]));
        }
        let (pushed, _) = push(&self.client, &self.product, &build)?;
        pushed.iter().map(|build| self.cache.get(build.id)).collect::<anyhow::Result<_>>().map(Some)
    }

    fn newest(&mut self) -> anyhow::Result<Option<Vec<Arc<Build>>>> {
        let is_away = ClientError::is_passing;
        let details = match self.list() {
            Err(error) if is_away(&error) && self.current.is_empty() => {
                eprintln!("crashyard: {error:#}");
                let all: Option<Vec<BuildDetail>> =
                    fs::read(&self.remembered).ok().and_then(|json| serde_json::from_slice(&json).ok());
                all.filter(|all| {
                    self.version.is_empty() || all.iter().all(|it| it.build.version == self.version)
                })
            }
            Err(error) if is_away(&error) => None,
            listed => listed?,
        };
        let Some(details) = details else { return Ok(None) };
        let builds = match details.iter().map(|detail| self.cache.open(detail)).collect() {
            Err(error) if is_away(&error) => return Ok(None),
            opened => opened?,
        };
        fs::write(&self.remembered, serde_json::to_vec(&details)?)?;
        self.current = details.into_iter().map(|detail| detail.build).collect();
        Ok(Some(builds))
    }

    fn list(&self) -> anyhow::Result<Option<Vec<BuildDetail>>> {
        let mut builds = crate::collector::builds::listed(&self.client, &self.product, &self.version)?;
        builds.retain(StoredBuild::is_for_fuzzing);
        ensure!(!builds.is_empty(), "there is only a coverage build, which is not for fuzzing");
        let details = builds.iter().map(|build| Ok(self.client.call(&GetBuild { id: build.id })?));
        (builds != self.current).then(|| details.collect()).transpose()
    }
}
