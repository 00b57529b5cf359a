// The daemon's notification titles, in the browser's language.

/** @import { Notification as Notice } from "../api/types.js" */

const CHINESE = new Map([
  ["Run completed", "任务已完成"],
  ["Run failed", "任务失败"],
  ["Run cancelled", "任务已取消"],
  ["Plan needs approval", "计划等待批准"],
  ["Step needs approval", "步骤等待批准"],
  ["Tool call needs approval", "工具调用等待批准"],
  ["Question needs an answer", "有问题等待回答"],
  ["Turn completed", "本轮对话已完成"],
  ["Turn failed", "本轮对话失败"],
  ["Scheduled run failed", "定时任务失败"],
  ["Scheduled run left work", "定时任务留下了改动"],
  ["Link down", "连接已断开"],
  ["Link restored", "连接已恢复"],
]);

/**
 * A script's title is its own name, and stays as it is.
 * @param {Notice} notice
 */
export function titleOf({ source, title }) {
  const translated = (source === "agent" || source === "host") && /^zh\b/i.test(navigator.language);
  return (translated && CHINESE.get(title)) || title;
}
