//! What of this machine a target needs to read: the system's libraries and tools, Python, Java and Node.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::collector::command::find_program;

/// Not all of `/etc`, where a service's token may lie.
const SYSTEM: &[&str] = &[
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/usr",
    "/nix/store",
    "/proc",
    "/sys/devices/system",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/dev/random",
    "/dev/urandom",
];
const IN_ETC: [&str; 11] = [
    "alternatives",
    "fonts",
    "group",
    "java",
    "ld.so.",
    "ld-musl",
    "localtime",
    "nsswitch.conf",
    "os-release",
    "passwd",
    "python",
];
const ASK_PYTHON: &str = "import site, sys; print(sys.executable, sys.prefix, sys.base_prefix, site.getusersitepackages(), sep='\\n')";

pub struct Runtimes {
    pub readable: Vec<PathBuf>,
    /// For `PATH`.
    pub path: OsString,
}

impl Runtimes {
    pub fn find() -> Self {
        let mut readable = Vec::from_iter(SYSTEM.iter().map(PathBuf::from));
        let in_etc = std::fs::read_dir("/etc").into_iter().flatten().flatten();
        readable.extend(
            in_etc
                .filter(|it| IN_ETC.iter().any(|name| it.file_name().to_string_lossy().starts_with(name)))
                .map(|it| it.path()),
        );
        let python = python().unwrap_or_default();
        // Each as it is found, and as it is to be run: the interpreter itself, and not a version manager's shim.
        let mut programs = Vec::from_iter(find_program("python3").zip(python.first().cloned()));
        readable.extend(
            python
                .iter()
                .skip(1)
                .take(2)
                .flat_map(|prefix| ["bin", "lib", "lib64", "pyvenv.cfg"].map(|it| prefix.join(it))),
        );
        readable.extend(python.get(3).cloned());
        for tool in ["java", "node", "llvm-symbolizer", "llvm-cov", "llvm-profdata", "afl-fuzz"]
            .into_iter()
            .filter_map(find_program)
        {
            let home = tool.canonicalize().ok().and_then(|real| Some(real.parent()?.parent()?.to_owned()));
            readable.extend(home.iter().flat_map(|home| ["bin", "lib", "conf"].map(|it| home.join(it))));
            programs.push((tool.clone(), tool));
        }
        // In the user's order, or the system's folder would hide a newer Java or Node.
        let searched = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        programs
            .sort_by_key(|(found, _)| searched.iter().position(|it| Some(it.as_path()) == found.parent()));
        let folders = programs.iter().filter_map(|(_, program)| program.parent());
        let mut path = Vec::from_iter(folders.filter(|folder| folder.is_absolute()).map(Path::to_owned));
        path.extend(["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from));
        readable.retain(|path| path.exists());
        readable.sort();
        readable.dedup_by(|inner, outer| inner.starts_with(outer));
        Self { readable, path: env::join_paths(path).unwrap_or_default() }
    }
}

fn python() -> Option<Vec<PathBuf>> {
    let printed = Command::new("python3").args(["-c", ASK_PYTHON]).current_dir("/").output().ok()?.stdout;
    Some(String::from_utf8(printed).ok()?.lines().map(PathBuf::from).collect())
}
