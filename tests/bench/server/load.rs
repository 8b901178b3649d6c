//! Submits crashes as fast as a server takes them, and prints the seconds and the replies by status.
//! It needs only `rustc`. Usage: load PORT TOKEN TEMPLATES CONNECTIONS SECONDS CRASHES
//!
//! Each line of TEMPLATES is a form body, the likeliest first, with bytes that stand for what varies:
//! 1 to 4 are digits of the process id, two addresses and a name, the same all through one request;
//! 5 is any digit, and 6 any character of a testcase.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Result, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789AB";
const ALPHABETS: [&[u8]; 4] = [b"123456789", b"0123456789abcdef", b"0123456789abcdef", b"ghijklmnopqrstuvwxyz"];

struct Template {
    request: Vec<u8>,
    /// The start, length and kind of each run of placeholders.
    holes: Vec<(usize, usize, u8)>,
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 ^ (self.0 >> 29)).wrapping_mul(0xbf58476d1ce4e5b9) >> 16
    }
}

impl Template {
    fn new(body: &[u8], token: &str) -> Self {
        let head = format!(
            "POST /crashmanager/rest/crashes/ HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Token {token}\r\n\
             Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        let (request, mut holes, mut start) = ([head.as_bytes(), body].concat(), Vec::new(), 0);
        for run in request.chunk_by(|a, b| a == b) {
            holes.extend((run[0] <= 6).then_some((start, run.len(), run[0])));
            start += run.len();
        }
        Self { request, holes }
    }

    fn fill(&self, request: &mut Vec<u8>, random: &mut Random) {
        request.clone_from(&self.request);
        let values = ALPHABETS.map(|digits| [(); 16].map(|()| digits[random.next() as usize % digits.len()]));
        for &(start, length, kind) in &self.holes {
            let hole = &mut request[start..start + length];
            match kind {
                5 => hole.fill_with(|| b'0' + (random.next() % 10) as u8),
                6 => hole.chunks_mut(8).for_each(|chunk| {
                    let bits = random.next();
                    chunk.iter_mut().enumerate().for_each(|(at, byte)| *byte = BASE64[(bits >> (6 * at)) as usize % 64]);
                }),
                _ => hole.copy_from_slice(&values[kind as usize - 1][..length]),
            }
        }
    }
}

/// Returns the status, and whether the connection stays open.
fn exchange(connection: &mut BufReader<TcpStream>, request: &[u8]) -> Result<(u16, bool)> {
    connection.get_mut().write_all(request)?;
    let (mut line, mut length, mut stays) = (String::new(), 0, true);
    connection.read_line(&mut line)?;
    let status = line.get(9..12).and_then(|code| code.parse().ok()).ok_or(std::io::ErrorKind::UnexpectedEof)?;
    while line.len() > 2 {
        line.clear();
        connection.read_line(&mut line)?;
        line.make_ascii_lowercase();
        length = line.strip_prefix("content-length:").and_then(|it| it.trim().parse().ok()).unwrap_or(length);
        stays &= !line.starts_with("connection: close");
    }
    std::io::copy(&mut connection.take(length), &mut std::io::sink())?;
    Ok((status, stays))
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let number = |at: usize| args[at].parse::<u64>().expect("a number");
    let bodies = std::fs::read(&args[3])?;
    let templates: Vec<Template> = bodies.split(|byte| *byte == b'\n').map(|body| Template::new(body, &args[2])).collect();
    let (left, start) = (AtomicI64::new(number(6) as i64), Instant::now());
    let seed = SystemTime::UNIX_EPOCH.elapsed().expect("after 1970").as_nanos() as u64;
    let client = |index: u64| {
        let (mut random, mut request, mut open, mut statuses) = (Random(seed ^ (index << 48)), Vec::new(), None, Vec::new());
        while start.elapsed() < Duration::from_secs(number(5)) && left.fetch_sub(1, Ordering::Relaxed) > 0 {
            // Zipf's law: the k-th stack comes a k-th as often as the first.
            let rank = (templates.len() as f64 + 1.0).powf(random.next() as f64 / (1u64 << 48) as f64) as usize;
            templates[rank - 1].fill(&mut request, &mut random);
            let connection = open.take().map_or_else(|| TcpStream::connect(("127.0.0.1", number(1) as u16)).map(BufReader::new), Ok);
            let reply = connection.and_then(|mut connection| {
                let (status, stays) = exchange(&mut connection, &request)?;
                open = stays.then_some(connection);
                Ok(status)
            });
            statuses.push(reply.unwrap_or(0));
        }
        statuses
    };
    let mut counts: BTreeMap<String, u64> = BTreeMap::new();
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..number(4)).map(|index| scope.spawn(move || client(index))).collect();
        threads.into_iter().flat_map(|it| it.join().expect("no panic")).for_each(|it| *counts.entry(it.to_string()).or_default() += 1);
    });
    println!("[{}, {counts:?}]", start.elapsed().as_secs_f64());
    Ok(())
}
