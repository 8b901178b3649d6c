use super::*;
use crate::api::coverage::{SourceStatus, Tally};

#[test]
fn folders_sum_their_files_one_at_a_time() {
    let totals = FileCoverage::from_counts([(1, 1), (2, 0)]).totals();
    let outside = tree::browsed_path("/usr/x.h");
    let files =
        [&outside, "a", "a.b/c.c", "a/m/n.c", "a/m/o/p.c", "a/z.c", "ab/c"].map(|path| (path, totals));
    let mut open = tree::OpenFolders::default();
    let mut folders: Vec<_> = files.into_iter().flat_map(|file| open.add(file)).collect();
    folders.extend(open.finish());
    folders.sort_by(|one, other| one.path.cmp(&other.path));
    let outline = Vec::from_iter(folders.iter().map(|folder| format!("{}:{}", folder.path, folder.files)));
    assert_eq!(outline.join(" "), ":7 <outside>:1 <outside>/usr:1 a:3 a.b:1 a/m:2 a/m/o:1 ab:1");
    assert_eq!(folders[0].totals.lines, Tally { covered: 7, total: 14 });
    assert_eq!(tree::reported_path(&outside), "/usr/x.h");
}

#[test]
fn a_folder_holds_only_paths_that_go_through_it() {
    assert_eq!(tree::child_towards("", "a/b/c"), Some(("a", true)));
    assert_eq!(tree::child_towards("a", "a/b/c"), Some(("a/b", true)));
    assert_eq!(tree::child_towards("a/b", "a/b/c"), Some(("a/b/c", false)));
    assert_eq!(tree::child_towards("a", "ab/c"), None);
}

#[test]
fn source_is_decoded_as_it_was_saved() {
    let cases: [(&[u8], _, _); 6] = [
        ("\u{feff}é\r\n".as_bytes(), SourceStatus::Ok, "é\r\n"),
        (b"a\rb\r", SourceStatus::Ok, "a\nb\n"),
        (b"caf\xe9\n", SourceStatus::NotUtf8, "caf\u{fffd}\n"),
        (b"\xff\xfea\0\n\0", SourceStatus::NotUtf8, "a\n"),
        (b"\x7fELF\0", SourceStatus::Binary, ""),
        (b"", SourceStatus::Ok, ""),
    ];
    for (bytes, status, text) in cases {
        assert_eq!(decode_source(bytes), (status, text.to_owned()));
    }
}
