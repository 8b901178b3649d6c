//! One connection's traffic. Statements are sent without waiting for those before them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, MaybeDone, maybe_done};
use futures_util::{FutureExt, TryStreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config, Row, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::dialect::Statement;
use super::values::Bound;
use crate::error::{Error, Result};

const MAX_PREPARED: usize = 256;
const MAX_UNANSWERED: usize = 256;
const MAX_UNANSWERED_BYTES: usize = 4 << 20;
const GOODBYE_WAIT: Duration = Duration::from_millis(50);
/// For what takes a healthy database no time.
pub const SHORT_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Answer {
    pub rows: Vec<Row>,
    pub changed: u64,
    /// The last row that a script gave.
    pub texts: Vec<String>,
}

/// It has been polled once, which gave the statement its place in the order.
type Sent = MaybeDone<BoxFuture<'static, Result<Answer, Failure>>>;

/// A statement's text, and the types of its parameters.
type Shape = (String, Vec<Type>);

struct Failure {
    error: tokio_postgres::Error,
    sql: String,
}

pub struct Session {
    client: Arc<Client>,
    /// `None` behind a pooler, where the next transaction may meet another backend, and its statements of the same names.
    prepared: RefCell<Option<HashMap<Shape, tokio_postgres::Statement>>>,
    unanswered: RefCell<Vec<Sent>>,
    unanswered_bytes: Cell<usize>,
    /// How long to wait for an answer.
    pub patience: Cell<Option<Duration>>,
    /// The first refusal since the last `roll_back`. PostgreSQL would answer `COMMIT` by rolling back in silence.
    refusal: RefCell<Option<(Option<SqlState>, Error)>>,
    is_lost: Cell<bool>,
    /// Last, so that it is dropped after the client.
    wire: Wire,
}

/// Moves the bytes, while somebody waits for an answer.
struct Wire {
    runtime: Runtime,
    task: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Drop for Wire {
    /// Says goodbye, or PostgreSQL would log a broken connection.
    fn drop(&mut self) {
        drop(self.runtime.block_on(async { tokio::time::timeout(GOODBYE_WAIT, &mut self.task).await }));
    }
}

impl Session {
    pub fn connect(config: &Config, tls: MakeRustlsConnect, within: Duration) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let connecting = runtime.block_on(async { tokio::time::timeout(within, config.connect(tls)).await });
        let (client, connection) = connecting.map_err(|_| silent())?.map_err(|why| explain(&why))?;
        Ok(Self {
            client: client.into(),
            prepared: RefCell::default(),
            unanswered: RefCell::default(),
            unanswered_bytes: Cell::default(),
            patience: Some(SHORT_WAIT).into(),
            refusal: RefCell::default(),
            is_lost: Cell::default(),
            wire: Wire { task: runtime.spawn(connection), runtime },
        })
    }

    pub fn keep_statements(&self, keeps: bool) {
        let dropped = self.prepared.replace(keeps.then(HashMap::new));
        // Dropping them would close statements of those names, which are not ours on another backend.
        std::mem::forget(dropped);
    }

    pub fn ask(&self, statement: Statement) -> Result<Answer> {
        self.send(statement).and_then(|()| self.wait())
    }

    pub fn ask_script(&self, sql: &str) -> Result<Answer> {
        self.send_script(sql).and_then(|()| self.wait())
    }

    pub fn send(&self, Statement { sql, params }: Statement) -> Result {
        let (client, size) = (self.client.clone(), params.iter().map(Bound::size).sum());
        let key = (sql, params.iter().map(Bound::kind).collect());
        let (prepared, (sql, kinds)) = (self.prepare(&key)?, key);
        self.enqueue(sql.clone(), size, async move {
            let mut stream = std::pin::pin!(match prepared {
                Some(prepared) => client.query_raw(&prepared, params).await?,
                None => client.query_typed_raw(&sql, params.into_iter().zip(kinds)).await?,
            });
            let rows = stream.as_mut().try_collect().await?;
            Ok(Answer { rows, changed: stream.rows_affected().unwrap_or(0), ..Answer::default() })
        })
    }

    pub fn send_script(&self, sql: &str) -> Result {
        let (client, script) = (self.client.clone(), sql.to_owned());
        self.enqueue(sql.into(), 0, async move {
            let texts = client.simple_query(&script).await?.iter().rev().find_map(|message| match message {
                SimpleQueryMessage::Row(row) => {
                    Some((0..row.len()).map(|at| row.get(at).unwrap_or_default().to_owned()).collect())
                }
                _ => None,
            });
            Ok(Answer { texts: texts.unwrap_or_default(), ..Answer::default() })
        })
    }

    pub fn roll_back(&self) -> Result {
        // What they were refused for no longer matters.
        self.unanswered.take();
        self.refusal.take();
        self.ask_script("ROLLBACK").map(drop)
    }

    pub fn was_refused_with(&self, code: &SqlState) -> bool {
        self.refusal.borrow().as_ref().is_some_and(|(known, _)| known.as_ref() == Some(code))
    }

    fn prepare(&self, key: &Shape) -> Result<Option<tokio_postgres::Statement>> {
        let mut prepared = self.prepared.borrow_mut();
        let Some(prepared) = prepared.as_mut() else { return Ok(None) };
        if !prepared.contains_key(key) {
            self.wait()?;
            if prepared.len() >= MAX_PREPARED {
                prepared.clear();
            }
            let preparing = self.client.prepare_typed(&key.0, &key.1);
            let new = self
                .block_on(async { preparing.await.map_err(|error| Failure { error, sql: key.0.clone() }) })?;
            prepared.insert(key.clone(), new);
        }
        Ok(prepared.get(key).cloned())
    }

    fn enqueue(
        &self,
        sql: String,
        size: usize,
        request: impl Future<Output = Result<Answer, tokio_postgres::Error>> + Send + 'static,
    ) -> Result {
        if let Some((_, error)) = &*self.refusal.borrow() {
            return Err(error.clone());
        }
        if self.unanswered.borrow().len() >= MAX_UNANSWERED
            || self.unanswered_bytes.get() >= MAX_UNANSWERED_BYTES
        {
            self.wait()?;
        }
        let mut sent =
            maybe_done(request.map(|answer| answer.map_err(|error| Failure { error, sql })).boxed());
        (&mut sent).now_or_never();
        self.unanswered.borrow_mut().push(sent);
        self.unanswered_bytes.update(|bytes| bytes + size);
        Ok(())
    }

    /// For all that was sent. Returns the last answer, or the first error.
    fn wait(&self) -> Result<Answer> {
        self.unanswered_bytes.take();
        self.block_on(async {
            let mut last = Answer::default();
            for mut sent in self.unanswered.take() {
                (&mut sent).await;
                last = std::pin::Pin::new(&mut sent).take_output().expect("it was awaited")?;
            }
            Ok(last)
        })
    }

    fn block_on<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T> {
        let patience = self.patience.get().unwrap_or(Duration::MAX);
        let waited = (!self.is_lost.get())
            .then(|| self.wire.runtime.block_on(async { tokio::time::timeout(patience, work).await.ok() }));
        let Some(answer) = waited.flatten() else {
            self.is_lost.set(true);
            return Err(silent());
        };
        answer.map_err(|Failure { error, sql }| {
            let explained = match explain(&error) {
                Error::Internal(why) => Error::Internal(format!("{why} in: {sql:.600}")),
                other => other,
            };
            self.refusal.borrow_mut().get_or_insert((error.code().cloned(), explained)).1.clone()
        })
    }
}

fn silent() -> Error {
    Error::Unavailable("The database does not answer".into())
}

fn explain(error: &tokio_postgres::Error) -> Error {
    let Some(refusal) = error.as_db_error() else {
        let cause = std::error::Error::source(error).map(|it| format!(": {it}")).unwrap_or_default();
        return Error::Unavailable(format!("The database cannot be reached: {error}{cause}"));
    };
    // Connection, login, rollback, resources, an operator's doing, and the system.
    let passes = ["08", "28", "40", "53", "57", "58"].iter().any(|it| refusal.code().code().starts_with(it));
    let waits = [
        SqlState::LOCK_NOT_AVAILABLE,
        SqlState::READ_ONLY_SQL_TRANSACTION,
        SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT,
    ];
    if passes || waits.contains(refusal.code()) {
        return Error::Unavailable(format!("The database is not available: {}", refusal.message()));
    }
    Error::internal(refusal)
}
