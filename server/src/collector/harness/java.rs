//! Options for a target that starts a JVM, as Jazzer's do.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use crashyard_shared::report::Frame;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

pub const OPTIONS: &str = "JAVA_TOOL_OPTIONS";
/// Jazzer has moved Byte Buddy below a package of its own.
const INSTALLER: &str = "/bytebuddy/agent/Installer.class";

/// Byte Buddy's agent, through which Jazzer instruments classes.
#[derive(Clone)]
pub struct Agent {
    jar: PathBuf,
    class: String,
}

impl Agent {
    /// In the jars at the top of a build. The target's own libraries may have another copy.
    pub fn find(folder: &Path) -> Option<Self> {
        let in_jar = |jar: PathBuf| {
            let archive = ZipArchive::new(File::open(&jar).ok()?).ok()?;
            let entry = archive.file_names().flatten().find(|name| name.ends_with(INSTALLER))?;
            Some(Self { jar, class: entry.trim_end_matches(".class").replace('/', ".") })
        };
        let files = std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        let agents = files.filter(|path| path.extension().is_some_and(|it| it == "jar")).filter_map(in_jar);
        agents.min_by_key(|agent| (!agent.class.contains(".jazzer."), agent.jar.clone()))
    }
}

/// Left to itself, the agent attaches through a socket, which the sandbox refuses. So it is loaded as the JVM starts.
pub fn options(room: &Path, agent: Option<&Agent>) -> String {
    let launcher = room.join("crashyard-agent.jar");
    let agent = agent
        .and_then(|agent| write_launcher(&launcher, agent))
        .map(|()| format!(" \"-javaagent:{}\"", launcher.display()));
    format!("-XX:-UsePerfData \"-Djava.io.tmpdir={}\"{}", room.display(), agent.unwrap_or_default())
}

fn write_launcher(path: &Path, Agent { jar, class }: &Agent) -> Option<()> {
    let lines = [
        "Manifest-Version: 1.0".into(),
        format!("Premain-Class: {class}"),
        format!("Class-Path: {}", url::Url::from_file_path(jar).ok()?),
        "Can-Redefine-Classes: true".into(),
        "Can-Retransform-Classes: true".into(),
        "Can-Set-Native-Method-Prefix: true".into(),
    ];
    // A manifest's line has at most 72 bytes, and goes on after a space.
    let lines = lines.map(|line| line.as_bytes().chunks(70).collect::<Vec<_>>().join(&b"\n "[..]));
    let mut zip = ZipWriter::new(File::create(path).ok()?);
    zip.start_file("META-INF/MANIFEST.MF", SimpleFileOptions::DEFAULT).ok()?;
    zip.write_all(&[lines.join(&b'\n'), vec![b'\n']].concat()).ok()?;
    zip.finish().ok().map(drop)
}

/// As HotSpot spells it: `org.example.Parser::parse`. `None` unless the frame is a JVM's.
pub fn method(frame: &Frame) -> Option<String> {
    frame.file.as_ref().filter(|file| [".java", ".kt", ".scala"].iter().any(|it| file.ends_with(it)))?;
    let name = frame.function.as_deref()?.rsplit('/').next()?;
    let (class, method) = name
        .rsplit_once('.')
        .filter(|_| name.chars().all(|it| it.is_alphanumeric() || "_.$<>".contains(it)))?;
    Some(format!("{class}::{method}"))
}

/// Makes HotSpot compile that one method when it is first called, and say so in a file of the folder.
pub fn options_to_watch(method: &str, folder: &Path) -> String {
    format!(
        "-Xcomp -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,{method} \"-Xlog:jit+compilation=debug:file={}/%p.log\"",
        folder.display()
    )
}
