"""Draws the ratios as bars that start from parity, so that losses show as plainly as wins."""

import math
from html import escape

ROW, LABELS, DOUBLING, WIDTH = 26, 310, 60, 800
PARITY = LABELS + 3 * DOUBLING


def draw(ratios):
    height = ROW * len(ratios) + 64
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">',
        "<title>lookfirst as a multiple of its peer; higher is better</title>",
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="#fff"/>',
        f'<text x="{PARITY - 8}" y="24" text-anchor="end" fill="#59636e">peer is better</text>',
        f'<text x="{PARITY + 8}" y="24" fill="#59636e">lookfirst is better (log scale)</text>',
    ]
    for number, (label, ratio) in enumerate(ratios.items()):
        y, length = 40 + ROW * number, round(math.log2(ratio) * DOUBLING)
        colour = "#1a6fb5" if ratio >= 1 else "#c2570c"
        parts += [
            f'<text x="{LABELS}" y="{y + 13}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{PARITY + min(length, 0)}" y="{y}" width="{abs(length)}" height="17" '
            f'fill="{colour}"/>',
            f'<text x="{PARITY + max(length, 0) + 6}" y="{y + 13}">{ratio:.2f}x</text>',
        ]
    parts.append(f'<path d="M{PARITY} 12V{height - 16}" stroke="#59636e"/></svg>')
    return "\n".join(parts) + "\n"
