import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import * as ai from "ai";
import { z } from "zod";

const sender = process.argv[2];
const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(new OTLPTraceExporter())] });
provider.register();
if (sender !== "vercel-5") {
  const { OpenTelemetry } = await import("@ai-sdk/otel");
  ai.registerTelemetry(new OpenTelemetry());
}
const weather = ai.tool({
  description: "The weather now.",
  inputSchema: z.object({ city: z.string() }),
  needsApproval: sender === "vercel-approval",
  execute: async () => "4 degrees",
});
const ask = (messages, isEnabled) =>
  ai.generateText({
    model: createOpenAICompatible({ name: "local", baseURL: process.env.OPENAI_BASE_URL })("m"),
    system: "Be brief.",
    messages,
    tools: { weather },
    stopWhen: ai.stepCountIs(3),
    experimental_telemetry: { isEnabled, metadata: { userId: "u-7", tags: ["beta"] } },
  });
const question = { role: "user", content: "Weather in Oslo?" };
const first = await ask([question], sender !== "vercel-approval");
if (sender === "vercel-approval") {
  const { approvalId } = first.content.find((part) => part.type === "tool-approval-request");
  const approval = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] };
  await ask([question, ...first.response.messages, approval], true);
}
await provider.shutdown();
