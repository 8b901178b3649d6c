//! A squarified treemap: rectangles with areas in proportion, as near to squares as rows allow.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rectangle {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// One rectangle for each of `sizes`, which are positive and in falling order.
pub fn squarify(mut sizes: &[i64], mut free: Rectangle) -> Vec<Rectangle> {
    let scale = free.width * free.height / sizes.iter().sum::<i64>() as f64;
    let mut tiles = Vec::new();
    while let Some(&largest) = sizes.first() {
        let side = free.width.min(free.height);
        let thickness = |sum: i64| sum as f64 * scale / side;
        let worst_ratio = |sum: i64, smallest: i64| {
            let square = thickness(sum) * thickness(sum);
            (largest as f64 * scale / square).max(square / (smallest as f64 * scale))
        };
        let (mut length, mut sum) = (1, largest);
        while let Some(&next) = sizes.get(length)
            && worst_ratio(sum + next, next) <= worst_ratio(sum, sizes[length - 1])
        {
            (length, sum) = (length + 1, sum + next);
        }
        let (is_column, across, mut along) = (free.width >= free.height, thickness(sum), 0.0);
        for &size in &sizes[..length] {
            let step = side * size as f64 / sum as f64;
            tiles.push(match is_column {
                true => Rectangle { y: free.y + along, width: across, height: step, ..free },
                false => Rectangle { x: free.x + along, width: step, height: across, ..free },
            });
            along += step;
        }
        free = match is_column {
            true => Rectangle { x: free.x + across, width: free.width - across, ..free },
            false => Rectangle { y: free.y + across, height: free.height - across, ..free },
        };
        sizes = &sizes[length..];
    }
    tiles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_fill_the_frame_in_proportion_and_are_not_slivers() {
        let sizes = [6, 6, 4, 3, 2, 2, 1];
        let tiles = squarify(&sizes, Rectangle { x: 0.0, y: 0.0, width: 6.0, height: 4.0 });
        assert_eq!(tiles.len(), sizes.len());
        for (tile, size) in tiles.iter().zip(sizes) {
            assert!((tile.width * tile.height - size as f64).abs() < 1e-9, "{tile:?}");
            assert!(tile.x + tile.width < 6.001 && tile.y + tile.height < 4.001, "{tile:?}");
            assert!(tile.width < 3.0 * tile.height && tile.height < 3.0 * tile.width, "{tile:?}");
        }
    }
}
