//! The least that a durable server can do: append each request to a file, sync in groups, answer 201.
//! Usage: floor PORT FILE

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Sender, channel};

type Waiting = (Vec<u8>, Sender<()>);

fn serve(stream: TcpStream, queue: &Sender<Waiting>) -> Result<()> {
    let (mut connection, (done, synced)) = (BufReader::new(stream), channel());
    loop {
        let (mut line, mut length) = (String::new(), 0);
        while line != "\r\n" {
            line.clear();
            if connection.read_line(&mut line)? == 0 {
                return Ok(());
            }
            length = line.strip_prefix("Content-Length:").and_then(|it| it.trim().parse().ok()).unwrap_or(length);
        }
        let mut body = vec![0; length];
        connection.read_exact(&mut body)?;
        queue.send((body, done.clone())).ok().and_then(|()| synced.recv().ok()).expect("the writer runs");
        connection.get_mut().write_all(b"HTTP/1.1 201 Created\r\nContent-Length: 2\r\n\r\n{}")?;
    }
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let (listener, mut file) = (TcpListener::bind(format!("127.0.0.1:{}", args[1]))?, File::create(&args[2])?);
    let (queue, waiting) = channel::<Waiting>();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let queue = queue.clone();
            std::thread::spawn(move || serve(stream, &queue));
        }
    });
    while let Ok(first) = waiting.recv() {
        let batch: Vec<Waiting> = [first].into_iter().chain(waiting.try_iter()).collect();
        batch.iter().try_for_each(|(body, _)| file.write_all(body))?;
        file.sync_data()?;
        batch.iter().for_each(|(_, done)| _ = done.send(()));
    }
    Ok(())
}
