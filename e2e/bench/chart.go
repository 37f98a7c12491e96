//go:build linux

package main

import (
	"fmt"
	"html"
)

// bar is a row of the chart.
type bar struct {
	label, peer string
	ratio       float64
}

func drawChart(bars []bar) []byte {
	const width, left, top, pitch, longest = 720, 210, 44, 28, 370
	most := 1.0
	for _, b := range bars {
		most = max(most, b.ratio)
	}
	bottom := top + pitch*len(bars)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="12" y="24" font-size="15" font-weight="bold">Work for each second of server CPU, against the best peer</text>
`, width, bottom+28)
	for i, b := range bars {
		y, length := top+pitch*i, longest*b.ratio/most
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="20" fill="#2b6cb0"/><text x="%.0f" y="%[2]d">%.1[8]f× %[9]s</text>
`, left-8, y+15, html.EscapeString(b.label), left, y, length, left+length+6, b.ratio, html.EscapeString(b.peer))
	}
	return fmt.Appendf(svg, `<path d="M%.0f %dV%d" stroke="#e8a33d" stroke-width="2"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">the peer</text>
</svg>
`, left+longest/most, top-6, bottom, bottom+16)
}
