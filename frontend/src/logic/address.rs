//! Page addresses.

/// The ids in `path` if it fits `pattern`, in which `{}` stands for an id. A final slash is optional.
pub fn match_path(pattern: &str, path: &str) -> Option<Vec<i64>> {
    let mut segments = path.trim_end_matches('/').split('/');
    let mut ids = Vec::new();
    for expected in pattern.trim_end_matches('/').split('/') {
        let segment = segments.next()?;
        if expected == "{}" {
            ids.push(segment.parse().ok().filter(|id| *id >= 0)?);
        } else if expected != segment {
            return None;
        }
    }
    segments.next().is_none().then_some(ids)
}

/// Where a login leads. `next` is followed only if it is a page of this site.
pub fn after_login(next: Option<&str>) -> &str {
    let local = |next: &&str| {
        next.starts_with('/')
            && !next.starts_with("//")
            && !next.starts_with("/login")
            && !next.contains(|c: char| c == '\\' || c.is_ascii_control())
    };
    next.filter(local).filter(|next| *next != "/").unwrap_or("/crashmanager/crashes/")
}

/// Whether a link to an address that someone else supplied is a plain web link.
pub fn is_web_url(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_match_with_and_without_the_final_slash() {
        assert_eq!(match_path("/a/{}/b/{}/", "/a/1/b/22"), Some(vec![1, 22]));
        assert_eq!(match_path("/a/", "/a/"), Some(vec![]));
        assert_eq!(match_path("/", "/"), Some(vec![]));
        for other in ["/a/new/", "/a/", "/a/1/b/", "/a/-1/", "/a/99999999999999999999/"] {
            assert_eq!(match_path("/a/{}/", other), None, "{other}");
        }
    }

    #[test]
    fn a_login_never_leads_to_another_site() {
        assert_eq!(after_login(Some("/covmanager/?a=1")), "/covmanager/?a=1");
        for next in ["/", "//x.example", "/\\x.example", "/\t/x.example", "https://x.example", "/login/"] {
            assert_eq!(after_login(Some(next)), after_login(None), "{next}");
        }
    }
}
